// SPDX-License-Identifier: MIT
#include "config/cpu_file.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/units.h"

/* What every x86 PMU has. */
#define DEFAULT_COUNTERS 0xf

enum {
	NAME,
	PMU = NR_EVENT_KEYS,
	COUNTERS,
	PERIOD,
	CAVEAT,
	NR_KEYS
};

static const char *const keys[] = { EVENT_KEY_NAMES, "pmu", "counters", "period", "caveat", NULL };

const char *const role_names[] = {
	[ROLE_LOCAL_LINES] = "local_lines",
	[ROLE_REMOTE_LINES] = "remote_lines",
	[ROLE_FLOPS_1] = "flops_1",
	[ROLE_FLOPS_2] = "flops_2",
	[ROLE_FLOPS_4] = "flops_4",
	[ROLE_FLOPS_8] = "flops_8",
	[ROLE_FLOPS_16] = "flops_16",
	[ROLE_SAMPLE] = "sample",
	[ROLE_PREFETCHES] = "prefetches",
	[ROLE_USELESS_PREFETCHES] = "useless_prefetches",
	[ROLE_L2_LINES_IN] = "l2_lines_in",
	[ROLE_LOADS] = "loads",
	[ROLE_STORES] = "stores",
	[ROLE_L1_ACTIVE_CYCLES] = "l1_active_cycles",
	[ROLE_L1_MISS_CYCLES] = "l1_miss_cycles",
	[ROLE_L1_PURE_MISS_CYCLES] = "l1_pure_miss_cycles",
	[ROLE_L2_ACCESSES] = "l2_accesses",
	[ROLE_CYCLES] = "cycles",
	[ROLE_LOAD_STALLS] = "load_stalls",
	[ROLE_STORE_STALLS] = "store_stalls",
	[ROLE_L2_STALLS] = "l2_stalls",
	[ROLE_L3_STALLS] = "l3_stalls",
	[ROLE_L3_MISSES] = "l3_misses",
};

static int parse_counters(const char *text, uint32_t *counters)
{
	bool ids[INI_MAX_ID + 1] = { false };

	if (ini_parse_ids(text, ids))
		return fail("'%s' is not a list of counters; write it like 0-3", text);
	for (int id = 0; id <= INI_MAX_ID; id++) {
		if (!ids[id])
			continue;
		if (id >= MAX_COUNTERS)
			return fail("there is no counter %d; give 0 to %d", id, MAX_COUNTERS - 1);
		*counters |= 1U << id;
	}
	return 0;
}

static int parse_key(enum event_role role, int key, const char *text, struct role_event *event)
{
	switch (key) {
	case PMU:
		if (event->code.type != PERF_TYPE_RAW)
			return fail("'pmu' is only for 'type = raw'; remove one of them");
		if (strpbrk(text, "/. \t"))
			return fail("'%s' is not a PMU's name; give one like ibs_op", text);
		memcpy(event->pmu, text, sizeof(event->pmu));
		return 0;
	case COUNTERS:
		return parse_counters(text, &event->counters);
	case PERIOD:
		if (role != ROLE_SAMPLE)
			return fail("'period' is only for [sample]; remove it");
		return parse_count(text, 1, UINT32_MAX, &event->period);
	default:
		memcpy(event->caveat, text, sizeof(event->caveat));
		return 0;
	}
}

static int parse_role(const char *file, enum event_role role, const struct ini_value *values,
		      struct role_event *event)
{
	int line = ini_first_line(values, NR_KEYS);

	if (!line)
		return 0;
	if (event_section_parse(file, role_names[role], values, &event->code))
		return -1;
	if (!event->code.present)
		return fail_at(file, line, "[%s] has no 'config'; add it", role_names[role]);
	memcpy(event->name, values[NAME].text, sizeof(event->name));
	for (int key = PMU; key < NR_KEYS; key++)
		if (values[key].line && parse_key(role, key, values[key].text, event))
			return fail_at(file, values[key].line, "%s", last_error());
	if (!event->counters && !event->pmu[0] &&
	    (event->code.type == PERF_TYPE_RAW || event->code.type == PERF_TYPE_HARDWARE))
		event->counters = DEFAULT_COUNTERS;
	return 0;
}

static int load(const char *file, struct events_file *events, struct cpu_range *range)
{
	struct ini_value cpu[NR_CPU_KEYS] = { 0 }, values[NR_ROLES][NR_KEYS] = { 0 };
	struct ini_section sections[1 + NR_ROLES] = { { "cpu", cpu_keys, cpu } };
	int present = 0, breakpoints = 0;

	*events = (struct events_file){ .file = path("%s", file) };
	for (int role = 0; role < NR_ROLES; role++)
		sections[1 + role] = (struct ini_section){ role_names[role], keys, values[role] };
	if (ini_file_read(file, sections, ARRAY_SIZE(sections)) ||
	    cpu_section_parse(file, cpu, range))
		return -1;
	events->separation = range->separation;
	for (int role = 0; role < NR_ROLES; role++) {
		struct role_event *event = &events->roles[role];

		if (parse_role(file, role, values[role], event))
			return -1;
		present += event->code.present;
		breakpoints += role <= ROLE_SAMPLE && event->code.type == PERF_TYPE_BREAKPOINT;
		if (breakpoints > MAX_BREAKPOINTS)
			return fail_at(file, ini_first_line(values[role], NR_KEYS),
				       "traffic and heat share %d breakpoints; remove this one",
				       MAX_BREAKPOINTS);
	}
	return present ? 0 : fail_at(file, 1, "no events; add a section such as [remote_lines]");
}

int events_file_load(const char *file, struct events_file *events)
{
	struct cpu_range range;

	return load(file, events, &range);
}

static int read_range(const char *file, struct cpu_range *range)
{
	struct events_file events;

	return load(file, &events, range);
}

int events_file_find(struct events_file *events)
{
	static const struct cpu_files files = { "cpus", "events file", "profile --events",
						read_range };
	struct path file;

	return cpu_files_find(&files, &file) ?: events_file_load(file.s, events);
}

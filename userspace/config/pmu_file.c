// SPDX-License-Identifier: MIT
#include "config/pmu_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"

static const char *const roles[] = { PMU_ROLE_NAMES };
static const char *const event_keys[] = { EVENT_KEY_NAMES, NULL };

enum {
	DEMAND_HIDDEN,
	STREAM_HIDDEN,
	LOAD_HIDDEN,
	LINES_IN_FLIGHT,
	RANGE,
	LOAD_RANGE,
	CAVEAT,
	NR_FORMULA_KEYS
};

static const char *const formula_keys[] = { "demand_hidden", "stream_hidden",
					    "load_hidden",   "lines_in_flight",
					    "range",	     "load_range",
					    "caveat",	     NULL };

static int parse_hidden(const char *text, uint32_t *hidden_ns)
{
	uint64_t ns;

	if (parse_time(text, &ns))
		return -1;
	*hidden_ns = ns;
	return ns > MAX_HIDDEN_NS
		       ? fail("'%s' is too long; give at most %s", text, time_text(MAX_HIDDEN_NS).s)
		       : 0;
}

static int parse_range(const char *text, struct error_range *range)
{
	const char *dots = strstr(text, "..");
	char *low_end, *high_end;
	struct path low = path("%.*s", dots ? (int)(dots - text) : 0, text);

	range->low = strtod(low.s, &low_end);
	range->high = strtod(dots ? dots + 2 : "", &high_end);
	if (*low_end || *high_end || !(range->low > 0 && range->low <= 1) ||
	    !(range->high >= 1 && range->high <= 100))
		return fail("'%s' is no range around 1; write it like 0.7..1.4", text);
	return 0;
}

static int parse_constant(int key, const char *text, struct pmu_file *pmu)
{
	uint64_t lines;

	switch (key) {
	case DEMAND_HIDDEN:
		return parse_hidden(text, &pmu->formula.demand_hidden_ns);
	case STREAM_HIDDEN:
		return parse_hidden(text, &pmu->formula.stream_hidden_ns);
	case LOAD_HIDDEN:
		return parse_hidden(text, &pmu->formula.load_hidden_ns);
	case LINES_IN_FLIGHT:
		if (parse_count(text, 1, MAX_IN_FLIGHT, &lines))
			return -1;
		pmu->formula.lines_in_flight = lines;
		return 0;
	case RANGE:
		return parse_range(text, &pmu->range);
	case LOAD_RANGE:
		return parse_range(text, &pmu->load_range);
	default:
		memcpy(pmu->caveat, text, sizeof(pmu->caveat));
		return 0;
	}
}

static int check_roles(const char *file, uint32_t given, int first_stall_line)
{
	if (formula_can_sense(given))
		return 0;
	if (!first_stall_line)
		return fail_at(file, 1, "no [remote] event; add the one that counts remote loads");
	if (!(given & PMU_LOAD_STALLS))
		return fail_at(file, first_stall_line,
			       "no stalls of loads; add [l1_stall] or [stall]");
	if (!(given & PMU_ROLE(CYCLES)))
		return fail_at(file, first_stall_line, "stalls without [cycles]; add it");
	return fail_at(
		file, first_stall_line,
		"nothing divides the stalls between the tiers; give [lines] and [local_lines], or [remote] and [local]");
}

static int load(const char *file, struct pmu_file *pmu, struct cpu_range *range)
{
	struct ini_value cpu[NR_CPU_KEYS] = { 0 }, events[NR_PMU_ROLES][NR_EVENT_KEYS] = { 0 };
	struct ini_value constants[NR_FORMULA_KEYS] = { 0 };
	struct ini_section sections[2 + NR_PMU_ROLES] = { { "cpu", cpu_keys, cpu },
							  { "formula", formula_keys, constants } };
	int first_stall_line = 0;
	uint32_t given = 0;

	*pmu = (struct pmu_file){ .file = path("%s", file) };
	for (int role = 0; role < NR_PMU_ROLES; role++)
		sections[2 + role] = (struct ini_section){ roles[role], event_keys, events[role] };
	if (ini_file_read(file, sections, ARRAY_SIZE(sections)) ||
	    cpu_section_parse(file, cpu, range))
		return -1;
	pmu->separation = range->separation;
	for (int role = 0; role < NR_PMU_ROLES; role++) {
		if (event_section_parse(file, roles[role], events[role], &pmu->events[role]))
			return -1;
		given |= (uint32_t)pmu->events[role].present << role;
		if (PMU_STALLS & 1U << role && !first_stall_line)
			first_stall_line = ini_first_line(events[role], NR_EVENT_KEYS);
	}
	for (int key = 0; key < NR_FORMULA_KEYS; key++)
		if (constants[key].line && parse_constant(key, constants[key].text, pmu))
			return fail_at(file, constants[key].line, "%s", last_error());
	return check_roles(file, given, first_stall_line);
}

int pmu_load(const char *file, struct pmu_file *pmu)
{
	struct cpu_range range;

	return load(file, pmu, &range);
}

static int read_range(const char *file, struct cpu_range *range)
{
	struct pmu_file pmu;

	return load(file, &pmu, range);
}

int pmu_find(struct pmu_file *pmu)
{
	static const struct cpu_files files = { "pmu", "PMU file", "up --pmu", read_range };
	struct path file;

	return cpu_files_find(&files, &file) ?: pmu_load(file.s, pmu);
}

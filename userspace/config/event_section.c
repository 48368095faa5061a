// SPDX-License-Identifier: MIT
#include "config/event_section.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>

#include "base/units.h"

/* What every x86 PMU has. */
#define DEFAULT_COUNTERS 0xf

/* The keys from CONFIG to CONFIG2 are a counter's, and those from BP_TYPE to LENGTH a breakpoint's.
 */
enum {
	NAME,
	TYPE,
	CONFIG,
	CONFIG1,
	CONFIG2,
	BP_TYPE,
	ADDRESS,
	LENGTH,
	PMU,
	COUNTERS,
	PERIOD,
	CAVEAT
};

const char *const event_keys[] = { "name",    "type",	 "config",  "config1", "config2",
				   "bp_type", "address", "length",  "pmu",     "counters",
				   "period",  "caveat",	 "same_as", NULL };

static const struct ini_choice types[] = {
	{ "raw", PERF_TYPE_RAW },
	{ "hardware", PERF_TYPE_HARDWARE },
	{ "software", PERF_TYPE_SOFTWARE },
	{ "breakpoint", PERF_TYPE_BREAKPOINT },
	{ NULL, 0 },
};

/* x86 cannot watch reads alone. */
static const struct ini_choice bp_types[] = {
	{ "write", HW_BREAKPOINT_W },
	{ "read-write", HW_BREAKPOINT_RW },
	{ NULL, 0 },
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

static int parse_key(const char *role, int key, const char *text, struct role_event *event)
{
	struct pmu_event *code = &event->code;
	bool breakpoint = code->type == PERF_TYPE_BREAKPOINT;

	if (key >= CONFIG && key <= LENGTH && breakpoint != (key >= BP_TYPE))
		return fail("'%s' is %s 'type = breakpoint'; remove it, or change the type",
			    event_keys[key], breakpoint ? "not for" : "only for");
	switch (key) {
	case TYPE:
		return ini_parse_choice(text, types, &code->type);
	case CONFIG:
		return ini_parse_number(text, &code->config);
	case CONFIG1:
	case ADDRESS:
		return ini_parse_number(text, &code->config1);
	case CONFIG2:
	case LENGTH:
		return ini_parse_number(text, &code->config2);
	case BP_TYPE:
		return ini_parse_choice(text, bp_types, &code->bp_type);
	case PMU:
		if (code->type != PERF_TYPE_RAW)
			return fail("'pmu' is only for 'type = raw'; remove one of them");
		if (strpbrk(text, "/. \t"))
			return fail("'%s' is not a PMU's name; give one like ibs_op", text);
		memcpy(event->pmu, text, sizeof(event->pmu));
		return 0;
	case COUNTERS:
		return parse_counters(text, &event->counters);
	case PERIOD:
		if (strcmp(role, "sample") != 0)
			return fail("'period' is only for [sample]; remove it");
		return parse_count(text, 1, UINT32_MAX, &event->period);
	default:
		memcpy(key == NAME ? event->name : event->caveat, text, sizeof(event->name));
		return 0;
	}
}

static int check_breakpoint(const char *file, const struct ini_value *values,
			    const struct pmu_event *event)
{
	uint64_t length = event->config2;

	if (length != 1 && length != 2 && length != 4 && length != 8)
		return fail_at(file, values[LENGTH].line,
			       "a breakpoint cannot watch %" PRIu64 " bytes; give 1, 2, 4 or 8",
			       length);
	if (event->config1 % length)
		return fail_at(file, values[ADDRESS].line,
			       "the address is not aligned; give a multiple of the length");
	return 0;
}

int event_section_parse(const char *file, const char *role, const struct ini_value *values,
			struct role_event *event)
{
	int line = ini_first_line(values, NR_EVENT_KEYS);
	struct pmu_event *code = &event->code;
	bool breakpoint;

	if (!line)
		return 0;
	*code = (struct pmu_event){ .present = true, .type = PERF_TYPE_RAW };
	for (int key = NAME; key <= CAVEAT; key++)
		if (values[key].line && parse_key(role, key, values[key].text, event))
			return fail_at(file, values[key].line, "%s", last_error());
	breakpoint = code->type == PERF_TYPE_BREAKPOINT;
	for (int key = CONFIG; key <= LENGTH; key++)
		if (!values[key].line && (breakpoint ? key >= BP_TYPE : key == CONFIG))
			return fail_at(file, line, "[%s] has no '%s'; add it", role,
				       event_keys[key]);
	if (!event->counters && !event->pmu[0] &&
	    (code->type == PERF_TYPE_RAW || code->type == PERF_TYPE_HARDWARE))
		event->counters = DEFAULT_COUNTERS;
	return breakpoint ? check_breakpoint(file, values, code) : 0;
}

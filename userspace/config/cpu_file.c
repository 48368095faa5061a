// SPDX-License-Identifier: MIT
#include "config/cpu_file.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "config/cpu_model.h"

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
	[ROLE_REMOTE] = "remote",
	[ROLE_LOCAL] = "local",
	[ROLE_EXPANDER] = "expander",
	[ROLE_EXPANDER_LINES] = "expander_lines",
};

const enum event_role formula_roles[] = {
	[PMU_REMOTE] = ROLE_REMOTE,
	[PMU_LOCAL] = ROLE_LOCAL,
	[PMU_STALL] = ROLE_L3_STALLS,
	[PMU_CYCLES] = ROLE_CYCLES,
	[PMU_LINES] = ROLE_REMOTE_LINES,
	[PMU_LOCAL_LINES] = ROLE_LOCAL_LINES,
	[PMU_L1_STALL] = ROLE_LOAD_STALLS,
	[PMU_L2_STALL] = ROLE_L2_STALLS,
	[PMU_STORE_STALL] = ROLE_STORE_STALLS,
	[PMU_MISSES] = ROLE_L3_MISSES,
};

/* A file may also call those roles as the module does. */
static const char *const module_names[] = { PMU_ROLE_NAMES };

/* The keys of [cpu], [formula] and [sensor]. */
enum {
	VENDOR,
	FAMILY,
	MODELS,
	STEPPINGS,
	SEPARATES,
	DEMAND_HIDDEN,
	STREAM_HIDDEN,
	LOAD_HIDDEN,
	LINES_IN_FLIGHT,
	RANGE,
	LOAD_RANGE,
	CAVEAT,
	SENSOR_EVENTS,
	NR_KEYS
};

static const char *const cpu_keys[] = {
	"vendor", "family", "models", "steppings", "separates", NULL
};
static const char *const formula_keys[] = { "demand_hidden", "stream_hidden",
					    "load_hidden",   "lines_in_flight",
					    "range",	     "load_range",
					    "caveat",	     NULL };
static const char *const sensor_keys[] = { "events", NULL };

static const struct ini_choice separations[] = {
	{ "sockets", SEPARATES_SOCKETS },
	{ "nodes", SEPARATES_NODES },
	{ "unsplit-sockets", SEPARATES_UNSPLIT_SOCKETS },
	{ NULL, 0 },
};

/* All that a file says, of which struct cpu_file keeps a part. Starts as zeros. */
struct values {
	struct ini_value keys[NR_KEYS];
	struct ini_value events[NR_ROLES][NR_EVENT_KEYS];
	uint64_t family;
	bool models[INI_MAX_ID + 1];
	bool steppings[INI_MAX_ID + 1];
};

static int read_values(const char *file, struct values *values)
{
	struct ini_section sections[3 + NR_ROLES + NR_PMU_ROLES] = {
		{ "cpu", cpu_keys, &values->keys[VENDOR] },
		{ "formula", formula_keys, &values->keys[DEMAND_HIDDEN] },
		{ "sensor", sensor_keys, &values->keys[SENSOR_EVENTS] },
	};
	size_t count = 3;

	for (int role = 0; role < NR_ROLES; role++)
		sections[count++] =
			(struct ini_section){ role_names[role], event_keys, values->events[role] };
	for (int i = 0; i < NR_PMU_ROLES; i++)
		if (strcmp(module_names[i], role_names[formula_roles[i]]) != 0)
			sections[count++] =
				(struct ini_section){ module_names[i], event_keys,
						      values->events[formula_roles[i]] };
	return ini_file_read(file, sections, count);
}

/* The role of the section that a value refers to, or -1. */
static int find_role(const struct values *values, const char *name)
{
	for (int i = 0; i < NR_PMU_ROLES; i++)
		if (strcasecmp(name, module_names[i]) == 0)
			name = role_names[formula_roles[i]];
	for (int role = 0; role < NR_ROLES; role++)
		if (strcasecmp(name, role_names[role]) == 0 &&
		    ini_first_line(values->events[role], NR_EVENT_KEYS))
			return role;
	return fail("this file has no event [%s]; add it, or name another", name);
}

static int follow_same_as(struct values *values, struct ini_value *event)
{
	int other = find_role(values, event[EVENT_SAME_AS].text);

	if (other < 0)
		return -1;
	if (values->events[other][EVENT_SAME_AS].line)
		return fail("[%s] has a 'same_as' too; name the section that has the code",
			    role_names[other]);
	for (int key = 0; key < EVENT_SAME_AS; key++)
		if (!event[key].line)
			event[key] = values->events[other][key];
	return 0;
}

static int parse_events(const char *file, struct values *values, struct cpu_file *cpu)
{
	int breakpoints = 0;

	for (int role = 0; role < NR_ROLES; role++) {
		struct ini_value *event = values->events[role];

		if (event[EVENT_SAME_AS].line && follow_same_as(values, event))
			return fail_at(file, event[EVENT_SAME_AS].line, "%s", last_error());
		if (event_section_parse(file, role_names[role], event, &cpu->roles[role]))
			return -1;
		breakpoints +=
			role <= ROLE_SAMPLE && cpu->roles[role].code.type == PERF_TYPE_BREAKPOINT;
		if (breakpoints > MAX_BREAKPOINTS)
			return fail_at(file, ini_first_line(event, NR_EVENT_KEYS),
				       "traffic and heat share %d breakpoints; remove this one",
				       MAX_BREAKPOINTS);
	}
	return 0;
}

/* With no @list, the sensor takes every event that the formula has a use for. */
static int choose_sensor_events(const struct values *values, const char *list, struct cpu_file *cpu)
{
	struct line copy = printable(list);
	uint32_t listed = *list ? 0 : ~0U;
	char *rest = copy.s, *name;

	while ((name = strtok_r(rest, ", ", &rest))) {
		int role = find_role(values, name);

		if (role < 0)
			return -1;
		listed |= 1U << role;
	}
	for (int i = 0; i < NR_PMU_ROLES; i++) {
		if (listed & 1U << formula_roles[i])
			cpu->sensor_events[i] = cpu->roles[formula_roles[i]].code;
		listed &= ~(1U << formula_roles[i]);
	}
	if (*list && listed)
		return fail("the sensor has no use for [%s]; take it off the list",
			    role_names[__builtin_ctz(listed)]);
	return 0;
}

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

static int parse_key(struct values *values, int key, struct cpu_file *cpu)
{
	struct formula *formula = &cpu->constants.formula;
	const char *text = values->keys[key].text;
	uint64_t lines;

	switch (key) {
	case FAMILY:
		return ini_parse_number(text, &values->family);
	case MODELS:
		return ini_parse_ids(text, values->models);
	case STEPPINGS:
		return ini_parse_ids(text, values->steppings);
	case SEPARATES:
		return ini_parse_choice(text, separations, &cpu->separation);
	case DEMAND_HIDDEN:
		return parse_hidden(text, &formula->demand_hidden_ns);
	case STREAM_HIDDEN:
		return parse_hidden(text, &formula->stream_hidden_ns);
	case LOAD_HIDDEN:
		return parse_hidden(text, &formula->load_hidden_ns);
	case LINES_IN_FLIGHT:
		if (parse_count(text, 1, MAX_IN_FLIGHT, &lines))
			return -1;
		formula->lines_in_flight = lines;
		return 0;
	case RANGE:
		return parse_range(text, &cpu->constants.range);
	case LOAD_RANGE:
		return parse_range(text, &cpu->constants.load_range);
	default:
		memcpy(cpu->constants.caveat, text, sizeof(cpu->constants.caveat));
		return 0;
	}
}

static int parse_file(const char *file, struct values *values, struct cpu_file *cpu)
{
	const struct ini_value *keys = values->keys;
	int cpu_line;

	*cpu = (struct cpu_file){ .file = path("%s", file) };
	if (read_values(file, values))
		return -1;
	cpu_line = ini_first_line(keys, SEPARATES + 1);
	for (int key = VENDOR; cpu_line && key <= MODELS; key++)
		if (!keys[key].line)
			return fail_at(file, cpu_line,
				       "[cpu] has no '%s'; take it from /proc/cpuinfo",
				       cpu_keys[key]);
	for (int key = FAMILY; key <= CAVEAT; key++)
		if (keys[key].line && parse_key(values, key, cpu))
			return fail_at(file, keys[key].line, "%s", last_error());
	if (parse_events(file, values, cpu))
		return -1;
	if (choose_sensor_events(values, keys[SENSOR_EVENTS].text, cpu))
		return fail_at(file, keys[SENSOR_EVENTS].line, "%s", last_error());
	return 0;
}

static int check_for_sensor(const char *file, const struct values *values,
			    const struct cpu_file *cpu)
{
	int line = values->keys[SENSOR_EVENTS].line;
	uint32_t given = 0;

	for (int i = 0; i < NR_PMU_ROLES; i++) {
		enum event_role role = formula_roles[i];
		int start = ini_first_line(values->events[role], NR_EVENT_KEYS);

		if (!cpu->sensor_events[i].present)
			continue;
		if (cpu->roles[role].pmu[0])
			return fail_at(
				file, start,
				"the sensor counts only the core's events; remove 'pmu' from [%s]",
				role_names[role]);
		given |= 1U << i;
		if (PMU_STALLS & 1U << i && !line)
			line = start;
	}
	if (formula_can_sense(given))
		return 0;
	if (!(given & PMU_STALLS))
		return fail_at(
			file, line ?: 1,
			"the sensor has no [remote] event; give it the one that counts remote loads");
	if (!(given & PMU_LOAD_STALLS))
		return fail_at(
			file, line,
			"the sensor has no stalls of loads; give it [load_stalls] or [l3_stalls]");
	if (!(given & PMU_ROLE(CYCLES)))
		return fail_at(file, line,
			       "the sensor has stalls without [cycles]; give it that too");
	return fail_at(
		file, line,
		"nothing divides the stalls between the tiers; give the sensor [remote_lines] and [local_lines], or [remote] and [local]");
}

int cpu_file_load(const char *file, enum cpu_file_use use, struct cpu_file *cpu)
{
	struct values values = { 0 };

	if (parse_file(file, &values, cpu))
		return -1;
	if (use == FOR_SENSOR)
		return check_for_sensor(file, &values, cpu);
	for (int role = 0; role < ROLE_REMOTE; role++)
		if (cpu->roles[role].code.present)
			return 0;
	return fail_at(file, 1, "no events for the profiler; add a section such as [remote_lines]");
}

/* A file with no [cpu] fits none. */
static bool fits(const struct values *values, const struct cpu_model *cpu)
{
	return strcasecmp(values->keys[VENDOR].text, cpu->vendor) == 0 &&
	       values->family == cpu->family && cpu->model <= INI_MAX_ID &&
	       values->models[cpu->model] && cpu->stepping <= INI_MAX_ID &&
	       (!values->keys[STEPPINGS].line || values->steppings[cpu->stepping]);
}

static int load_fitting(const glob_t *files, const struct cpu_model *model, enum cpu_file_use use,
			struct cpu_file *cpu)
{
	const char *chosen = NULL;

	for (char **file = files->gl_pathv; *file; file++) {
		struct values values = { 0 };
		struct cpu_file candidate;

		if (parse_file(*file, &values, &candidate))
			return -1;
		if (!fits(&values, model))
			continue;
		if (chosen)
			return fail("both %s and %s fit this CPU; narrow the [cpu] of one", chosen,
				    *file);
		chosen = *file;
	}
	if (!chosen)
		return fail("no CPU file fits %s family %#" PRIx64 " model %#" PRIx64
			    " stepping %" PRIu64 "; write one, and give it to '%s FILE'",
			    model->vendor, model->family, model->model, model->stepping,
			    use == FOR_SENSOR ? "up --pmu" : "profile --events");
	return cpu_file_load(chosen, use, cpu);
}

int cpu_file_find(enum cpu_file_use use, struct cpu_file *cpu)
{
	struct cpu_model model;
	glob_t files OWNED_GLOB = { 0 };

	if (cpu_model_read(&model) || ini_files_shipped("cpus", &files))
		return -1;
	return load_fitting(&files, &model, use, cpu);
}

bool cpu_file_take_expander(struct cpu_file *cpu)
{
	static const struct {
		enum pmu_role role;
		enum event_role from;
	} pairs[] = { { PMU_REMOTE, ROLE_EXPANDER }, { PMU_LINES, ROLE_EXPANDER_LINES } };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (cpu->roles[formula_roles[pairs[i].role]].code.present &&
		    !cpu->roles[pairs[i].from].code.present)
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		cpu->roles[formula_roles[pairs[i].role]] = cpu->roles[pairs[i].from];
		if (cpu->sensor_events[pairs[i].role].present)
			cpu->sensor_events[pairs[i].role] = cpu->roles[pairs[i].from].code;
	}
	return cpu->roles[ROLE_EXPANDER].code.present ||
	       cpu->roles[ROLE_EXPANDER_LINES].code.present;
}

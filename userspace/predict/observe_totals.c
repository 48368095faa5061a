// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "predict/observe.h"
#include "result/figures.h"

/* The one whose constants were fitted. Later Xeons have events of the same names. */
#define FITTED_CPU "skylake-sp"
/* Only the overlap of misses rests on the clock. */
#define USUAL_HZ 2.2e9

const enum pmu_role stall_events[] = { PMU_CYCLES, PMU_L1_STALL,    PMU_L2_STALL,
				       PMU_STALL,  PMU_STORE_STALL, PMU_MISSES };

static struct path shipped(const char *name)
{
	return beside_program(path("../share/tieremu/cpus/%s.ini", name).s);
}

int load_constants(const char *name_or_file, struct cpu_file *cpu)
{
	struct path file = shipped(name_or_file);

	if (!strchr(name_or_file, '/') && exists(file.s))
		return cpu_file_load(file.s, FOR_SENSOR, cpu);
	if (!exists(name_or_file))
		return fail("'%s' is neither a shipped CPU nor a file; give one like " FITTED_CPU,
			    name_or_file);
	return cpu_file_load(name_or_file, FOR_SENSOR, cpu);
}

/* The member of @counts for an event, by its name or its raw code. Its value may be null. */
static bool find_count(json_object *counts, const struct role_event *event, json_object **count)
{
	static const char *const cycles[] = { "cycles", "cpu_clk_unhalted.thread",
					      "cpu_clk_unhalted.thread_p", "ls_not_halted_cyc" };
	struct path raw = path("r%llx", (unsigned long long)event->code.config);
	bool is_cycles = strcmp(event->name, "cpu-cycles") == 0, found = false;

	*count = NULL;
	json_object_object_foreach(counts, name, value) {
		bool fits = strcasecmp(name, event->name) == 0 || strcmp(name, raw.s) == 0;

		for (size_t i = 0; is_cycles && i < ARRAY_SIZE(cycles); i++)
			fits |= strcmp(name, cycles[i]) == 0;
		found |= fits;
		*count = *count ?: fits ? value : NULL;
	}
	return found;
}

struct match {
	struct observation seen;
	/* Events that are named in the file, and what is wrong with the first that is of no use. */
	int named;
	struct line fault;
	struct path wanted;
};

static struct match match_events(json_object *counts, const struct cpu_file *events)
{
	struct match match = { .wanted = { "task-clock" } };

	for (int i = 0; i < NR_STALL_EVENTS; i++) {
		const struct role_event *event = &events->roles[formula_roles[stall_events[i]]];
		json_object *count;
		bool named;

		if (!event->code.present)
			continue;
		named = find_count(counts, event, &count);
		match.named += named;
		match.wanted = path("%s,%s", match.wanted.s, event->name);
		match.seen.roles |= 1U << stall_events[i];
		match.seen.events[stall_events[i]] = json_object_get_double(count);
		if (!count && !match.fault.s[0])
			match.fault = printable(
				path(named ? "%s was not counted" : "it lacks %s", event->name).s);
	}
	if (!(match.seen.roles & PMU_LOAD_STALLS))
		match.named = -1;
	return match;
}

struct path cpu_name_of(const char *file)
{
	return path("%.*s", (int)strcspn(basename(file), "."), basename(file));
}

/* A file with part of Skylake's events is one that lacks some, and not one from Broadwell. */
static int match_best(json_object *counts, struct path *name, struct match *best)
{
	struct cpu_file events;
	glob_t files OWNED_GLOB = { 0 };

	if (cpu_file_load(shipped(name->s).s, FOR_PROFILER, &events))
		return -1;
	*best = match_events(counts, &events);
	if (ini_files_shipped("cpus", &files))
		return -1;
	for (size_t i = 0;
	     i < files.gl_pathc && !cpu_file_load(files.gl_pathv[i], FOR_PROFILER, &events); i++) {
		struct match match = match_events(counts, &events);

		if (match.named > best->named) {
			*best = match;
			*name = cpu_name_of(files.gl_pathv[i]);
		}
	}
	return 0;
}

static void take_times(json_object *totals, struct observation *seen, json_object *warnings)
{
	double user_s = json_get_double(totals, "user_s"), cpu_s = json_get_double(totals, "cpu_s");
	bool user_only = json_object_get_boolean(json_get(totals, "user_only"));

	seen->wall_s = json_get_double(totals, "elapsed_s");
	seen->cycles_s = user_only && user_s > 0 ? user_s : cpu_s;
	seen->whole_s = fmax(fmax(cpu_s, seen->wall_s), seen->cycles_s);
	if (seen->cycles_s > 0 && !(seen->wall_s > 0))
		add_warning(warnings,
			    "the file has no elapsed time, so the program is taken never to sleep");
	if (seen->cycles_s > 0)
		return;
	seen->cycles_s = seen->whole_s = seen->events[PMU_CYCLES] / USUAL_HZ;
	add_warning(
		warnings,
		"the file has no CPU time, so the program is taken to compute all the time, at %g GHz; count task-clock too",
		USUAL_HZ / 1e9);
}

static int check_counts(const struct match *match)
{
	const struct observation *seen = &match->seen;

	if (match->fault.s[0])
		return fail("%s", match->fault.s);
	if (!(seen->events[PMU_CYCLES] > 0))
		return fail("it has no cycles");
	/* Events that take turns are estimates, and may pass the cycles a little. */
	for (int role = 0; role < NR_PMU_ROLES; role++)
		if (seen->events[role] > 1.2 * seen->events[PMU_CYCLES])
			return fail("it has more stalls or misses than cycles");
	return 0;
}

int observe_totals(json_object *totals, const char *cpu_name, struct cpu_file *cpu,
		   struct observation *seen, json_object *warnings)
{
	struct path name = path(FITTED_CPU), doubt = { "" };
	struct match match;

	if (match_best(json_get(totals, "counts"), &name, &match) ||
	    load_constants(cpu_name ?: name.s, cpu))
		return -1;
	json_for_each(warning, json_get(totals, "warnings")) {
		add_warning(warnings, "%s", json_object_get_string(warning));
		doubt = path(" (%s)", json_object_get_string(warning));
	}
	if (check_counts(&match))
		return fail("%s%s; record it with: perf stat -e %s -o FILE -- CMD", last_error(),
			    doubt.s, match.wanted.s);
	*seen = match.seen;
	take_times(totals, seen, warnings);
	return 0;
}

// SPDX-License-Identifier: MIT
/* Finds out which events this machine gives this user, by opening them. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counters/events.h"
#include "counters/sampler.h"
#include "machine/machine.h"
#include "machine/module.h"
#include "machine/perf.h"
#include "machine/prefetchers.h"
#include "machine/separation.h"

static bool takes_counter(const struct role_event *event)
{
	return event->code.present && !event->pmu[0] &&
	       (event->code.type == PERF_TYPE_RAW || event->code.type == PERF_TYPE_HARDWARE);
}

/* One mask that would be dropped shows that the kernel knows none of the file's raw events. */
static int check_kernel(const struct cpu_file *file)
{
	for (int role = 0; role < NR_ROLES; role++)
		if (takes_counter(&file->roles[role]) && perf_check_mask(&file->roles[role].code))
			return -1;
	return 0;
}

static int probe(const struct events *events, enum event_role role)
{
	const struct role_event *event = &events->file.roles[role];
	struct perf_event_attr attr;
	int fd;

	if (!event->code.present)
		return fail(
			"this CPU lacks the event: %s has no [%s]; if there is one, name it with 'profile --events FILE'",
			basename(events->file.file.s), role_names[role]);
	if (takes_counter(event) && event->code.type == PERF_TYPE_RAW &&
	    check_kernel(&events->file))
		return -1;
	if (role == ROLE_SAMPLE)
		return sampler_probe(event, idset_next(&events->cpus, -1));
	fd = perf_describe(event, &attr) ?: perf_open(&attr, role_names[role], 0, ANY_CPU);
	return fd < 0 ? -1 : close(fd);
}

static int read_cpus(struct events *events)
{
	/* Events open on this machine's CPUs, whichever machine sys_path() describes. */
	if (read_idset("/sys/devices/system/cpu/online", &events->cpus))
		return fail("%s; mount sysfs", last_error());
	idset_for_each(cpu, &events->cpus) {
		struct path file =
			sys_path("/sys/devices/system/cpu/cpu%d/cpufreq/cpuinfo_max_freq", cpu);
		uint64_t khz;

		if (!read_u64(file.s, &khz) && khz * 1e3 > events->max_hz)
			events->max_hz = khz * 1e3;
	}
	return 0;
}

int plan_make(struct plan *plan, unsigned int parts, const char *file, const char *no_root)
{
	struct events *events = calloc(1, sizeof(*events));
	uint32_t roles = roles_of_parts(parts);
	bool none;

	*plan = (struct plan){ .events = events };
	if (!events)
		return fail("out of memory");
	if (file && cpu_file_load(file, FOR_PROFILER, &events->file)) {
		plan_free(plan);
		return -1;
	}
	none = read_cpus(events) ||
	       (!file && (perf_check_pmu() || cpu_file_find(FOR_PROFILER, &events->file)));
	events->counts_expander = !none && module_loaded() && machine_counts_expander() &&
				  cpu_file_take_expander(&events->file);
	for (int role = 0; role < NR_ROLES; role++)
		if (roles & 1U << role && (none || probe(events, role)))
			events->unusable[role] = printable(last_error());
	if (parts & PART(PREFETCH))
		events->prefetchers_stay_on =
			printable(prefetchers_check() ? last_error() : no_root ?: "");
	passes_plan(plan, parts);
	return 0;
}

bool plan_takes_counters(const struct plan *plan)
{
	for (int role = 0; role < NR_ROLES; role++)
		if (plan->events->passes[0].roles & 1U << role &&
		    takes_counter(&plan->events->file.roles[role]))
			return true;
	return false;
}

void plan_spare_events(struct plan *plan, unsigned int parts, bool counters_only, const char *why)
{
	struct events *events = plan->events;

	for (int role = 0; role < NR_ROLES; role++)
		if (!counters_only || takes_counter(&events->file.roles[role]))
			events->unusable[role] = printable(why);
	memset(events->passes, 0, sizeof(events->passes));
	*plan = (struct plan){ .events = events };
	passes_plan(plan, parts);
}

static int check_tiers(struct events *events, const struct tiers *tiers)
{
	enum separation separation = events->file.separation;

	if (events->counts_expander)
		return separation_check_local(separation, tiers);
	if (module_loaded())
		return separation_check_local(separation, tiers)
			       ?: separation_check_remote(separation, machine_layout());
	/* The local tier is then the nodes of the program's CPUs. */
	events->all_local = separation != SEPARATES_UNKNOWN && !idset_count(&tiers->remote_nodes) &&
			    (separation != SEPARATES_UNSPLIT_SOCKETS || !sockets_are_split());
	if (events->all_local || !separation_check_local(separation, tiers))
		return 0;
	return fail(
		"this CPU's events do not count nodes %s as one tier; give the --cpus of one node",
		idset_text(&tiers->local_nodes).s);
}

void plan_fit_tiers(struct plan *plan, const struct tiers *tiers, bool can_estimate)
{
	struct events *events = plan->events;
	const char *missed = events->file.roles[ROLE_REMOTE_LINES].caveat;

	if (events->pass_of[BUNDLE_BYTES] == NO_PASS)
		return;
	if (check_tiers(events, tiers))
		events->not_by_tier = printable(last_error());
	else if (can_estimate && events->file.separation != SEPARATES_UNKNOWN)
		events->not_by_tier = printable(missed);
	plan->lacking[PART_TRAFFIC] = events->not_by_tier;
}

void plan_free(struct plan *plan)
{
	free(plan->events);
	plan->events = NULL;
}

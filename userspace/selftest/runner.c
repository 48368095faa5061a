// SPDX-License-Identifier: MIT
#include "selftest/runner.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/units.h"
#include "link/link.h"
#include "machine/journal.h"
#include "machine/nest.h"
#include "patterns/speed.h"

#define WARM_UP_NS (40 * NS_PER_MS)
#define SLICE_NS (100 * NS_PER_MS)
#define MAX_STRETCH 6
#define MIN_PAIRS 12
#define MAX_PAIRS 1000
/* Stands in for the target of an error that is only stated. */
#define STATED_WIDTH 0.1

int runner_open(struct runner *runner)
{
	const struct limits limits = NO_LIMITS;
	int result = 0;
	glob_t jobs OWNED_GLOB = { 0 };

	*runner = (struct runner){ 0 };
	if (tiers_read(&runner->tiers) || state_lock())
		return -1;
	runner->tiers.local_cpus = nest_own_cpus(&runner->tiers.local_cpus);
	result = lease_end_abandoned();
	job_list(&jobs);
	if (jobs.gl_pathc)
		result = fail("the job '%s' would disturb the timing; wait for it, or detach it",
			      jobs.gl_pathv[0]);

	while (!result && runner->nr_leases < MAX_JOBS) {
		struct lease *lease = &runner->leases[runner->nr_leases];

		*lease = (struct lease){ .cpus = runner->tiers.local_cpus, .for_run = true };
		/* So that the trials may change the link, and the end of the jobs puts it back. */
		lease->link.bytes_per_s = MAX_LINK_BYTES_PER_S;
		snprintf(lease->name, sizeof(lease->name), "selftest-%d", runner->nr_leases + 1);
		result = lease_begin(lease, &limits);
		runner->nr_leases += !result;
	}
	state_unlock();
	return result ?: write_limit(LINK_RATE, NO_LIMIT);
}

void runner_close(struct runner *runner)
{
	struct line cause = printable(last_error());

	workers_stop(&runner->workers);
	if (!state_lock())
		while (runner->nr_leases)
			lease_end(&runner->leases[--runner->nr_leases], true);
	state_unlock();
	record_error("%s", cause.s);
}

static int cpu_of(const struct runner *runner, const struct role *role)
{
	int first = idset_next(&runner->tiers.local_cpus, -1);

	return role->on_second_cpu ? idset_next(&runner->tiers.local_cpus, first) : first;
}

bool runner_can_run(const struct runner *runner, const struct trial *trial)
{
	return cpu_of(runner, &trial->roles[trial->nr_roles - 1]) >= 0;
}

static bool same_workers(const struct trial *a, const struct trial *b)
{
	for (int i = 0; i < MAX_WORKERS; i++) {
		const struct role *x = &a->roles[i], *y = &b->roles[i];

		if (x->pattern != y->pattern || x->remote_percent != y->remote_percent ||
		    x->job != y->job || x->fits_cache != y->fits_cache || x->naps != y->naps ||
		    x->on_second_cpu != y->on_second_cpu || x->is_thread != y->is_thread)
			return false;
	}
	return a->nr_roles == b->nr_roles;
}

/*
 * A chase that is only a few times the cache still hits it, and less often the slower it runs,
 * which would pass for an error of the emulation.
 */
static uint64_t bytes_for(const struct tiers *tiers, const struct trial *trial,
			  const struct role *role)
{
	uint64_t usual = probe_bytes(&tiers->local_cpus, &tiers->remote_nodes);
	uint64_t room = fmin(memory_of_nodes(&tiers->local_nodes, "MemTotal"),
			     memory_of_nodes(&tiers->remote_nodes, "MemTotal"));

	if (role->fits_cache)
		return last_level_cache_bytes(idset_next(&tiers->local_cpus, -1)) / 4 ?: MIB;
	if (role->pattern != PATTERN_CHASE)
		return usual;
	return (uint64_t)fmin(5.0 * usual, 0.65 * room) / trial->nr_roles / MIB * MIB;
}

static int workers_for(struct runner *runner, const struct trial *trial)
{
	const struct tiers *tiers = &runner->tiers;
	struct worker workers[MAX_WORKERS];

	if (runner->workers_for && same_workers(runner->workers_for, trial))
		return 0;
	for (int i = 0; i < trial->nr_roles; i++) {
		const struct role *role = &trial->roles[i];

		workers[i] = (struct worker){
			.pattern = role->pattern,
			.bytes = bytes_for(tiers, trial, role),
			.remote_percent = role->remote_percent,
			.cpu = cpu_of(runner, role),
			.cgroup = role->job ? runner->leases[role->job - 1].cgroup.s : NULL,
			.is_thread = role->is_thread,
			.naps = role->naps,
		};
	}
	workers_stop(&runner->workers);
	runner->workers_for = trial;
	return workers_start(&runner->workers, workers, trial->nr_roles, tiers);
}

static double triad_rate(const struct slice *slice)
{
	return 1e9 * TRIAD_BYTES_PER_ELEMENT * slice->steps / slice->wall_ns;
}

static double asked_delay_ns(const struct trial *trial, const struct role *role)
{
	double misses =
		role->pattern == PATTERN_TRIAD ? (double)TRIAD_BYTES_PER_ELEMENT / LINE_BYTES : 1;

	if (role->fits_cache || !role->job)
		return 0;
	return misses * trial->extra_ns[role->job - 1] * role->remote_percent / 100;
}

static int take_slice(struct runner *runner, const struct trial *trial, bool on,
		      struct slice *slices)
{
	double stretch = on || trial->against_pauses ? runner->slowdown : 1;
	double own_delay_ns =
		!on && trial->against_pauses ? asked_delay_ns(trial, trial->roles) : 0;

	if (trial->nr_roles > 1 || trial->roles[0].naps)
		stretch *= 2;
	if (write_limit(LINK_RATE, on && trial->link_percent ? runner->link_bytes_per_s : NO_LIMIT))
		return -1;
	for (int i = 0; i < MAX_JOBS; i++)
		if (job_set_latency(runner->leases[i].name, on ? trial->extra_ns[i] : 0))
			return -1;
	return workers_slice(
		&runner->workers,
		(struct slice_plan){ stretch * WARM_UP_NS, stretch * SLICE_NS, own_delay_ns },
		slices);
}

/* Two on one CPU can only tell their own time from the other's by the CPU clock. */
static double step_ns(const struct trial *trial, const struct slice *slice)
{
	bool share_cpu = trial->nr_roles > 1 && !trial->roles[1].on_second_cpu;

	return (double)(share_cpu ? slice->cpu_ns : slice->wall_ns) / slice->steps;
}

static double undelayed_ns(const struct trial *trial, const struct role *role,
			   const struct slice *off)
{
	return step_ns(trial, off) - (trial->against_pauses ? asked_delay_ns(trial, role) : 0);
}

static double error_of(const struct runner *runner, const struct trial *trial,
		       const struct role *role, const struct slice *off, const struct slice *on)
{
	double base = undelayed_ns(trial, role, off), asked = asked_delay_ns(trial, role);
	double excess = step_ns(trial, on) - base - asked;

	switch (role->gauge) {
	case GAUGE_TOTAL:
		return excess / (base + asked);
	case GAUGE_DELAY:
		return excess / asked;
	case GAUGE_CPU_SHARE:
		return (double)on->cpu_ns / on->wall_ns * off->wall_ns / off->cpu_ns - 1;
	case GAUGE_RATE:
		return triad_rate(on) * trial->nr_roles / runner->link_bytes_per_s - 1;
	default:
		return 0;
	}
}

/* Caches warm by steps, not by time, so a delayed slice is stretched to make about as many. */
static int size_up(struct runner *runner, const struct trial *trial)
{
	struct slice slices[MAX_WORKERS];
	double slowdown;

	runner->slowdown = 1;
	if (take_slice(runner, trial, false, slices))
		return -1;
	runner->link_bytes_per_s = 0;
	for (int i = 0; i < trial->nr_roles; i++)
		runner->link_bytes_per_s += triad_rate(&slices[i]) * trial->link_percent / 100;
	slowdown =
		1 + asked_delay_ns(trial, trial->roles) / undelayed_ns(trial, trial->roles, slices);
	runner->slowdown = trial->link_percent ? 4 : fmin(slowdown, MAX_STRETCH);
	return 0;
}

int runner_run(struct runner *runner, const struct trial *trial, double narrowness,
	       uint64_t longest_ns, struct outcome *outcome)
{
	double errors[MAX_WORKERS][MAX_PAIRS], bases[MAX_WORKERS][MAX_PAIRS];
	bool narrow = false;
	uint64_t deadline;

	*outcome = (struct outcome){ 0 };
	if (workers_for(runner, trial) || size_up(runner, trial))
		return -1;
	deadline = now_ns() + longest_ns;
	while (outcome->pairs < MIN_PAIRS ||
	       (!narrow && outcome->pairs < MAX_PAIRS && now_ns() < deadline)) {
		struct slice slices[2][MAX_WORKERS];
		/* In turns, so that a drift favours neither. */
		bool first = outcome->pairs % 2;
		int pair = outcome->pairs++;

		if (link_stop_is_pending())
			return fail("stopped by a signal; nothing was saved");
		if (take_slice(runner, trial, first, slices[first]) ||
		    take_slice(runner, trial, !first, slices[!first]))
			return -1;
		narrow = true;
		for (int i = 0; i < trial->nr_roles; i++) {
			const struct role *role = &trial->roles[i];
			struct interval *error = &outcome->errors[i];

			errors[i][pair] =
				error_of(runner, trial, role, &slices[false][i], &slices[true][i]);
			bases[i][pair] = undelayed_ns(trial, role, &slices[false][i]);
			*error = median_interval(errors[i], outcome->pairs);
			outcome->base_step_ns[i] = median(bases[i], outcome->pairs);
			narrow =
				narrow &&
				error->high - error->low <
					narrowness * (role->target
							      ?: STATED_WIDTH *
									 (1 + fabs(error->middle)));
		}
	}
	return 0;
}

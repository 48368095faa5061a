// SPDX-License-Identifier: MIT
#include "cli/run_step.h"

#include <sched.h>

#include "machine/nest.h"

bool in_step(const struct run *run)
{
	return run->step.name[0];
}

static uint64_t ranks_on_node(const struct run *run)
{
	return run->rank.count_on_node ?: run->step.tasks;
}

/* One of several ranks stays where its launcher has bound it. */
struct idset step_cpus(const struct run *run)
{
	struct idset offered =
		in_step(run) ? run->step.cpus : nest_own_cpus(&run->tiers.local_cpus);
	struct idset bound = { 0 };

	if (in_step(run) ? ranks_on_node(run) == 1 : run->rank.count < 2)
		return offered;
	sched_getaffinity(0, sizeof(bound), (cpu_set_t *)&bound);
	bound = idset_and(&bound, &offered);
	/* mpirun spreads its ranks over the sockets, and knows nothing of the tiers. */
	return idset_count(&bound) || in_step(run) ? bound : offered;
}

static void inherit_limits(struct run *run, bool paged)
{
	const struct limits *step = &run->step.limits;
	struct limits *own = &run->request.limits;

	run->request.ranks_on_node = ranks_on_node(run);
	if (step->local_bytes != NO_LIMIT)
		own->local_bytes = step->local_bytes / ranks_on_node(run);
	own->footprint_bytes = step->footprint_bytes / ranks_on_node(run);
	own->extra_latency_ns = paged ? 0 : step->extra_latency_ns;
}

int step_enter(struct run *run, struct run_flags *flags)
{
	run->rank = rank_of_self();
	run->out = folder_of_rank(&run->rank, run->out, &run->rank_folder);
	/* Joining starts a helper, and lifts the step's own limits meanwhile. */
	if (!flags->dry_run && step_join(&run->step, &run->helper.socket))
		return -1;
	/* A node has one link, and one capture of it. */
	if (run->rank.number_on_node ||
	    (in_step(run) && !flags->link_given && !policy_reach_node(&run->step)))
		flags->link = LINK_NONE;
	if (in_step(run))
		inherit_limits(run, flags->limits.paged);
	return 0;
}

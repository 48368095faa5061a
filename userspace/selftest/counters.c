// SPDX-License-Identifier: MIT
#include "selftest/counters.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "patterns/speed.h"
#include "selftest/runner.h"

/* From the first local CPU, over the memory of @nodes. */
static int chase_on(struct runner *runner, const struct idset *nodes, struct slice *slice,
		    struct job_stats *stats)
{
	struct tiers tiers = runner->tiers;
	const struct worker worker = {
		.pattern = PATTERN_CHASE,
		.bytes = probe_bytes(&tiers.local_cpus, nodes),
		.remote_percent = 100,
		.cpu = idset_next(&tiers.local_cpus, -1),
		.cgroup = runner->leases[0].cgroup.s,
	};

	tiers.remote_nodes = *nodes;
	return workers_start(&runner->workers, &worker, 1, &tiers) ?: job_set_latency(runner->leases[0].name, 1) ?:
	       workers_slice(&runner->workers, (struct slice_plan){ .ns = 100 * NS_PER_MS }, slice) ?: job_read_stats(runner->leases[0].name, stats);
}

static int chase(const struct idset *nodes, struct slice *slice, struct job_stats *stats)
{
	struct runner runner;
	int result = runner_open(&runner) ?: chase_on(&runner, nodes, slice, stats);

	runner_close(&runner);
	if (!result && stats->fallback_ns > stats->run_ns / 2)
		return fail(
			"its events do not run: the PMU lacks them, or perf or PCM holds its counters");
	return result;
}

/* Those of the local tier that the chasing CPU is not on. */
static struct idset other_local_nodes(const struct tiers *tiers)
{
	struct idset others = tiers->local_nodes;

	idset_for_each(node, &tiers->local_nodes) {
		struct idset one = idset_of(node), cpus;

		cpus = cpus_of_nodes(&one);
		if (idset_has(&cpus, idset_next(&tiers->local_cpus, -1)))
			idset_remove(&others, node);
	}
	return others;
}

int counters_work(const struct tiers *tiers)
{
	struct idset others = other_local_nodes(tiers);
	struct job_stats stats;
	struct slice slice;

	if (chase(&tiers->remote_nodes, &slice, &stats))
		return -1;
	if (stats.remote_accesses < slice.steps / 2)
		return fail("its counter saw %" PRIu64 " of %" PRIu64 " remote loads",
			    stats.remote_accesses, slice.steps);
	if (!idset_count(&others))
		return 0;
	if (chase(&others, &slice, &stats))
		return -1;
	if (stats.remote_accesses > slice.steps / 4)
		return fail("its counter took %" PRIu64 " of %" PRIu64
			    " loads from the local node %s for remote",
			    stats.remote_accesses, slice.steps, idset_text(&others).s);
	return 0;
}

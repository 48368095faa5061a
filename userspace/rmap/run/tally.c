// SPDX-License-Identifier: MIT
/* The counters of a run's processes, added up. */
#include <sys/param.h>

#include "machine/process.h"
#include "rmap/run/run.h"

static void add_totals(struct rmap_stats *sum, const struct rmap_stats *one)
{
	sum->allocations += one->allocations;
	sum->failed_allocations += one->failed_allocations;
	sum->faults += one->faults;
	sum->major_faults += one->major_faults;
	sum->fetched_bytes += one->fetched_bytes;
	sum->prefetched_bytes += one->prefetched_bytes;
	sum->stored_bytes += one->stored_bytes;
	sum->evicted_bytes += one->evicted_bytes;
	sum->fetches += one->fetches;
	sum->fetch_ns += one->fetch_ns;
	sum->surrendered_bytes += one->surrendered_bytes;
}

static void raise_peaks(struct rmap_stats *sum, uint64_t used, uint64_t local, uint64_t remote)
{
	sum->peak_used_bytes = MAX(sum->peak_used_bytes, used);
	sum->peak_local_bytes = MAX(sum->peak_local_bytes, local);
	sum->peak_remote_bytes = MAX(sum->peak_remote_bytes, remote);
}

/* One that has called exec() has a later slot, or none of its regions left. */
static bool still_holds(const struct run_stats *run_stats, size_t slot, size_t taken)
{
	pid_t pid = run_stats->slots[slot].pid;
	struct task task;

	for (size_t later = slot + 1; later < taken; later++)
		if (run_stats->slots[later].pid == pid)
			return false;
	return !task_of_pid(pid, &task) && task.has_memory;
}

void tally_run_stats(struct rmap_run *run, const struct run_stats *run_stats)
{
	size_t taken = MIN(run_stats->taken, RUN_STATS_SLOTS);
	struct rmap_stats sum = { 0 };

	raise_peaks(&sum, run->total.peak_used_bytes, run->total.peak_local_bytes,
		    run->total.peak_remote_bytes);
	for (size_t slot = 0; slot < taken; slot++) {
		struct rmap_stats one = run_stats->slots[slot].stats;

		add_totals(&sum, &one);
		raise_peaks(&sum, one.peak_used_bytes, one.peak_local_bytes, one.peak_remote_bytes);
		if (one.used_bytes && still_holds(run_stats, slot, taken)) {
			/* Those two were not read at one instant. */
			sum.used_bytes += MAX(one.used_bytes, one.local_bytes);
			sum.local_bytes += one.local_bytes;
		}
	}
	raise_peaks(&sum, sum.used_bytes, sum.local_bytes, sum.used_bytes - sum.local_bytes);
	run->total = sum;
	run->preloads = run_stats->preloads;
	run->processes = run_stats->taken;
}

void tally_add_row(const struct rmap_run *run, struct folder *folder, uint64_t ns)
{
	const struct rmap_stats *total = &run->total;

	folder_add_row(
		folder, ns,
		&(struct timeline_row){ .local_bytes = total->local_bytes,
					.remote_bytes = total->used_bytes - total->local_bytes,
					.remote_accesses = NO_FIGURE,
					.major_faults = total->major_faults,
					.swap_in_bytes = total->fetched_bytes,
					.swap_out_bytes = total->stored_bytes,
					.pressure_some_ns = NO_FIGURE,
					.pressure_full_ns = NO_FIGURE });
}

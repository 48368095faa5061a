/* SPDX-License-Identifier: MIT */
/* Memory where each process under rmap-run keeps its counters, so that they outlast a kill. */
#ifndef RMAP_RUN_STATS_H
#define RMAP_RUN_STATS_H

#include <stdatomic.h>
#include <sys/types.h>

#include "rmap/client/core/rmap.h"

/* Holds the path of their file. */
#define RUN_STATS_VARIABLE "RMAP_RUN_STATS"
#define RUN_STATS_SLOTS 16384

struct run_stats {
	/* Processes that have loaded the allocator, and that have asked for a slot. */
	atomic_ulong preloads, taken;
	/* A forked child has lost what it inherited. Its parent may wait for ever, or not notice.
	 */
	atomic_bool child_is_lost;
	struct stats_slot {
		_Atomic pid_t pid;
		struct rmap_stats stats;
	} slots[RUN_STATS_SLOTS];
};

/* NULL if there is none. */
struct run_stats *run_stats_map(void);
/* Points the counters at a new slot, unless they have one. */
void run_stats_take_slot(void);
/* In a forked child: counters of its own, from zero. */
void run_stats_leave_slot(void);
/* Then, for one that has its parent's regions: what those hold now. */
void run_stats_inherit(const struct rmap_stats *parents);

#endif

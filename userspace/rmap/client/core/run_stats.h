/* SPDX-License-Identifier: MIT */
/* Memory where each process under rmap-run keeps its counters, so that they outlast a kill. */
#ifndef RMAP_RUN_STATS_H
#define RMAP_RUN_STATS_H

#include <stdatomic.h>
#include <sys/types.h>

#include "rmap/client/core/rmap.h"

/* Holds the path of the board's file. */
#define RMAP_BOARD_VARIABLE "RMAP_BOARD"
#define RMAP_BOARD_SEATS 16384

struct rmap_board {
	/* Processes that have loaded the allocator, and that have asked for a seat. */
	atomic_ulong preloads, taken;
	/* A forked child has lost what it inherited. Its parent may wait for ever, or not notice.
	 */
	atomic_bool heir_is_lost;
	struct rmap_seat {
		_Atomic pid_t pid;
		struct rmap_stats stats;
	} seats[RMAP_BOARD_SEATS];
};

/* NULL if there is none. */
struct rmap_board *board_of_run(void);
/* Points the counters at a new seat, unless they have one. */
void board_take_seat(void);
/* In a forked child: counters of its own, from zero. */
void board_leave_seat(void);
/* Then, for one that has its parent's regions: what those hold now. */
void board_inherit(const struct rmap_stats *parents);

#endif

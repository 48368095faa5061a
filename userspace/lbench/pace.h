/* SPDX-License-Identifier: MIT */
/* One timetable of blocks for all threads, so that they interleave and cover for a slow one. */
#ifndef LBENCH_PACE_H
#define LBENCH_PACE_H

#include <stdatomic.h>

#include "base/units.h"

/* Time lost beyond this is not made up, or a long stall would be followed by a long burst. */
#define PACE_CATCH_UP_NS (100 * NS_PER_MS)

/* Times count from the start of the traffic. */
struct pace {
	_Atomic double block_ns;
	_Atomic double next_ns;
	/* A place that was taken before this last rose is void. */
	atomic_uint changes;
};

void pace_init(struct pace *pace, double bytes_per_s);
/*
 * Starts a new timetable at @elapsed_ns, while threads claim. At a rate of 0 no block is ever due.
 */
void pace_change(struct pace *pace, double bytes_per_s, double elapsed_ns);
/* Takes the next free place in the timetable, and returns when its block is due. */
double pace_claim(struct pace *pace, double elapsed_ns);

#endif

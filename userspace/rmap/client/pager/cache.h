/* SPDX-License-Identifier: MIT */
/*
 * The local budget, and which chunk leaves next.
 *
 * A process cannot see its accesses to chunks that are local, so recency is judged by faults, as in
 * 2Q (Johnson and Shasha, 1994). A chunk enters the cold queue. One that comes back within a
 * budget's worth of evictions enters the hot queue, which gives way only while the cold one has
 * under a quarter of the budget. A chunk that the kernel holds waits in a third queue, which is
 * tried now and then.
 */
#ifndef RMAP_CACHE_H
#define RMAP_CACHE_H

#include "rmap/client/core/region.h"

void cache_start(size_t budget_bytes);
/* The budget, less what is pinned. */
size_t cache_size(void);
/* Less what is held too: the part in which chunks come and go. */
size_t cache_flow_size(void);
size_t cache_room(void);
/* Counts chunks that are about to be local, and then lets them be chosen. */
void cache_take(struct run run);
void cache_admit(struct run run);
/* Whether so much is held that only held chunks are chosen, until one is free again. */
bool cache_is_choked(size_t chunk_bytes);
/*
 * Takes the next to leave for a chunk of that size out of the queues: chunks of one stripe. The
 * count is 0 for none.
 */
struct run cache_choose(size_t chunk_bytes);
/* Takes back chunks that could not leave. */
void cache_hold(struct run run);
/* Counts chunks that are local no more. */
void cache_evicted(struct run run);
/* Takes chunks out of the queues. It costs a pass over all that is local. */
void cache_forget(struct run run);
/* Lets a region that is staying pass the budget, and then takes all of a region off the books. */
void cache_widen(ssize_t bytes);
void cache_write_off(struct region *region);

#endif

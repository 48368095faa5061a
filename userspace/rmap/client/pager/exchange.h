/* SPDX-License-Identifier: MIT */
/* Brings chunks in, and evicts others for them. Nothing here waits. */
#ifndef RMAP_EXCHANGE_H
#define RMAP_EXCHANGE_H

#include "rmap/client/core/region.h"

/* Ends the program once held chunks have kept a fault waiting for @patience_ns. */
void exchange_start(uint64_t patience_ns);
/* Neither local nor on its way. */
bool chunk_is_away(const struct chunk *chunk);
bool chunk_has_data(const struct region *region, const struct chunk *chunk);
/*
 * Starts to bring in chunks from the first of @run, which is away, and returns how many: 0 until
 * there is a lane and room. A guess, with @is_ahead, makes only zeros writable.
 */
size_t exchange_bring(struct run run, bool for_writing, bool is_ahead);
void exchange_make_writable(struct run one);
/* For local chunks of one stripe, in no queue, once there is a lane. Returns whether all went. */
bool exchange_evict(struct run run);
/* Once the budget has run out, evicts ahead of need, while the servers work on a fetch. */
void exchange_keep_room(void);

#endif

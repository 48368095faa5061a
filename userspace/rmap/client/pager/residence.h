/* SPDX-License-Identifier: MIT */
/* Calls that decide where chunks are, and wait until they are there. Under the pager's lock. */
#ifndef RMAP_RESIDENCE_H
#define RMAP_RESIDENCE_H

#include "rmap/client/core/region.h"

/* Whether the part of the budget that is not pinned suffices for such chunks. The API lock does. */
int residence_allow_chunk(size_t chunk_bytes);
int residence_pin(struct run run, bool for_writing);
int residence_unpin(struct run run);
/* Until each chunk that has data is local. The region must be staying. */
void residence_bring_all(struct region *region);
/* Until the servers have all that was written. The region must be read-only. */
void residence_flush(struct region *region);
/* Makes them zeros that were never written. None may be pinned. */
void residence_discard(struct run run);

#endif

/* SPDX-License-Identifier: MIT */
/* Regions from their making to their end. Under the API lock, once the process has started. */
#ifndef RMAP_LIFETIME_H
#define RMAP_LIFETIME_H

#include "rmap/client/core/region.h"
#include "rmap/wire/net.h"

/* Starts the process if need be. With a @chunk_bytes of 0, the settings choose. */
struct region *region_create(size_t bytes, size_t chunk_bytes, size_t alignment);
void region_destroy(struct region *region);
/* For a plain one: forgets it, and leaves the memory mapped. */
void region_disown(struct region *region);
/* Makes it ordinary memory, outside the budget. It stays in the table. */
void region_surrender(struct region *region);

int region_share(struct region *region, const struct wire_text *name);
struct region *region_open(const struct wire_text *name);
int region_unlink(const struct wire_text *name);

/* For those three. The caller fills in the parts and the phase. */
struct region *region_new(size_t bytes, size_t chunk_bytes, int parts);
/* Maps it, and makes it known. After a failure, as of any step before, call region_abandon(). */
int region_install(struct region *region, size_t alignment);
/* Frees its parts and itself, and keeps errno and the recorded error. */
void region_abandon(struct region *region);
int part_create(struct part *part);

#endif

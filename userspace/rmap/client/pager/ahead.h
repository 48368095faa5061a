/* SPDX-License-Identifier: MIT */
/* Fetching ahead: of accesses that run up or down a region, and on the program's advice. */
#ifndef RMAP_AHEAD_H
#define RMAP_AHEAD_H

#include "rmap/client/core/region.h"

void ahead_start(void);
/* For each fault on a chunk that is not local. */
void ahead_note(struct region *region, size_t index, bool is_write);
void ahead_advise(struct run run);
void ahead_forget(const struct region *region);
/* Starts as much as there are lanes and room for. */
void ahead_fetch(void);

#endif

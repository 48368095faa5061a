/* SPDX-License-Identifier: MIT */
/* What a program's madvise(), and under rmap-run its munmap() and the like, do to regions. */
#ifndef RMAP_RANGES_H
#define RMAP_RANGES_H

#include "rmap/client/core/region.h"

size_t whole_pages(size_t bytes);
/* NULL too for the library's own calls. */
struct region *region_in(const void *start, size_t bytes);
bool lies_within(const struct region *region, const char *start, size_t bytes);
void surrender_all_in(const char *start, size_t bytes);
/* Under the guard. Drops the whole chunks of a mapping's range, and returns them: perhaps none. */
struct run discard(struct region *region, const char *start, const char *end);
void make_zeros(struct region *region, char *start, char *end);

#endif

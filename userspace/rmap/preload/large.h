/* SPDX-License-Identifier: MIT */
/* Which of a program's allocations go to the servers. */
#ifndef RMAP_LARGE_H
#define RMAP_LARGE_H

#include "rmap/client/core/guard.h"
#include "rmap/client/core/region.h"

#define MIN_SIZE_VARIABLE "RMAP_MIN_SIZE"

/* SIZE_MAX until the library has been loaded. */
extern size_t large_bytes;

static inline bool is_large(size_t bytes)
{
	return bytes >= large_bytes && !own_code;
}

/* NULL with ENOMEM, after a message. */
struct region *large_region(size_t bytes, size_t alignment);
/* For a failure that the program would know only as ENOMEM. */
void large_complain(size_t bytes);

#endif

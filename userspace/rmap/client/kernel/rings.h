/* SPDX-License-Identifier: MIT */
/*
 * io_uring's registered buffers, where UFFDIO_MOVE is not to be had. Other holders of a page mark
 * it dirty as they let go, and io_uring does not, so a read that ended during an eviction would go
 * unseen. Under the pager's lock.
 */
#ifndef RMAP_RINGS_H
#define RMAP_RINGS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a ring has a buffer with any of these bytes, or that cannot be known. */
bool rings_have(const char *start, size_t bytes);

#endif

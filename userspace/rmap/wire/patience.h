/* SPDX-License-Identifier: MIT */
/* Waiting for libfabric, which has to be polled: shm has nothing to sleep on. */
#ifndef RMAP_PATIENCE_H
#define RMAP_PATIENCE_H

#include <stdint.h>

struct patience {
	/* When the wait began, or 0. The caller clears it whenever something has happened. */
	uint64_t since_ns;
	uint64_t crowded_until_ns;
};

/* Lets a little time pass between two polls, and less if @fd gets readable. Returns the total. */
uint64_t patience_wait(struct patience *patience, int fd);

#endif

/* SPDX-License-Identifier: MIT */
/* One core's L2 with its stream prefetcher, and its share of L3. Both go by physical lines. */
#ifndef SERVER_CACHES_H
#define SERVER_CACHES_H

#include <stdbool.h>
#include <stdint.h>

#include "../window.h"

#define L2_WAYS 8
#define L3_WAYS 16
#define STREAMS 64
#define STREAM_WAYS 4
#define PREFETCHES_IN_FLIGHT 16

struct stream {
	/* The last line that was asked for, and the furthest that was prefetched. */
	uint32_t last;
	uint32_t ahead;
	int step;
};

struct prefetch {
	uint32_t line;
	uint64_t arrives;
};

struct caches {
	/* Each set has its most recently used way first. */
	uint32_t l2[L2_BYTES / LINE_BYTES];
	uint32_t l3[L3_BYTES / LINE_BYTES];
	struct stream streams[STREAMS];
	struct prefetch prefetches[PREFETCHES_IN_FLIGHT];
	int core;
	int socket;
};

struct fill {
	/* By the core's clock. */
	uint64_t arrives;
	/* How many levels it missed, from 1 to 3. A prefetch that is under way is a hit in L2. */
	int levels;
};

/* Serves a miss in L1. */
struct fill caches_fetch(struct caches *caches, uint32_t line, enum request request, uint64_t now,
			 __u64 *counts);
/* The line will be written back when it leaves L3. */
void caches_mark_dirty(struct caches *caches, uint32_t line);

#endif

/* SPDX-License-Identifier: MIT */
/* Which server has which bytes of a region. It is arithmetic, so there is no table to grow. */
#ifndef RMAP_LAYOUT_H
#define RMAP_LAYOUT_H

#include "rmap/wire/message.h"

#define WEIGHT_MAX (UINT64_C(1) << 30)
#define PHASE_MAX (UINT64_C(1) << 24)

/* What one server has of a region. */
struct part {
	int server;
	/* The server's name for it, or NO_HANDLE. */
	uint32_t handle;
	uint64_t weight;
	/* These two are from layout_plan(). */
	uint64_t bytes;
	uint64_t stripes_before;
};

#define NO_HANDLE UINT32_MAX

/* Stripes are dealt out in turn, each server getting them at the rate of its weight. */
struct striping {
	uint64_t stripe_bytes;
	/* The turn of the first stripe, so that small regions do not all go to one server. */
	uint64_t phase;
	uint64_t total_weight;
	int count;
	struct part *parts;
};

/* Given the phase and the parts' weights. */
void layout_plan(struct striping *layout, uint64_t bytes, uint64_t chunk_bytes);
/* Turns *@offset in the region into that in the part. */
const struct part *layout_locate(const struct striping *layout, uint64_t *offset);

#endif

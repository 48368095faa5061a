/* SPDX-License-Identifier: MIT */
/* How much of a program's stalls came before its footprint had reached each size. */
#ifndef TIEREMU_GROWTH_H
#define TIEREMU_GROWTH_H

#include "base/json.h"

/* Two for each step in size, from a page to 16 TiB. */
#define MAX_GROWTH_POINTS 1024

struct growth_point {
	double time_s;
	/* Both up to that time. */
	uint64_t peak_bytes;
	double stall_cycles;
};

struct growth {
	size_t count;
	struct growth_point at[MAX_GROWTH_POINTS];
};

/* Readings in which the footprint hardly grew become one point. */
void growth_note(struct growth *growth, struct growth_point point);
void growth_to_json(const struct growth *growth, json_object *array);

#endif

/* SPDX-License-Identifier: MIT */
/* The latency that queueing adds to a remote load, against the load on the link. */
#ifndef TIEREMU_CURVE_H
#define TIEREMU_CURVE_H

#include <stdint.h>

#include "uapi.h"

/* Straight lines from no load and nothing added, through each point. Loads rise, up to 100. */
struct curve {
	uint64_t count;
	struct curve_point {
		uint64_t load_percent;
		/* With reads alone, and with as many writes as reads. */
		uint64_t added_ns;
		uint64_t mixed_added_ns;
	} points[MAX_CURVE_POINTS];
};

/* Gives @add each of the points that commas separate, until it fails. */
int points_parse(const char *text, int (*add)(void *points, const char *point), void *points);
/* As people write it: "50%:+20ns, 100%:+200ns/+300ns". A curve that falls is refused. */
int curve_parse(const char *text, struct curve *curve);
/* A rate such as "16GB/s", within the module's bounds. */
int bandwidth_parse(const char *text, uint64_t *bytes_per_s);

#endif

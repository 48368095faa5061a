/* SPDX-License-Identifier: MIT */
/* Access patterns whose memory traffic is known. */
#ifndef TIEREMU_PATTERN_H
#define TIEREMU_PATTERN_H

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"
#include "patterns/buffer.h"

#define PATTERN_MIN_BYTES 4096
#define TRIAD_BYTES_PER_ELEMENT 24

enum pattern_kind {
	/* Dependent loads of every cache line in turn, in a scrambled order. */
	PATTERN_CHASE,
	/* The same, scrambled within windows that the TLB covers: the latency of memory alone. */
	PATTERN_NEAR_CHASE,
	/* STREAM's a[i] = b[i] + k * c[i]. */
	PATTERN_TRIAD,
	/* Independent read-modify-writes of random words, whose misses overlap. */
	PATTERN_UPDATE,
	/* Arithmetic in registers. */
	PATTERN_COMPUTE,
};
#define PATTERN_CHOICES "chase|near-chase|triad|update|compute"

struct pattern {
	enum pattern_kind kind;
	struct buffer buffer;
	/* Where it goes on from. */
	uint64_t state;
};

/* Writes all of @buffer, from its start to its end. */
void pattern_init(struct pattern *pattern, enum pattern_kind kind, const struct buffer *buffer);
/* Does @steps loads, elements, updates or rounds. */
void pattern_step(struct pattern *pattern, uint64_t steps);

struct timing {
	uint64_t steps;
	uint64_t ns;
};

/* Runs for about @ns by the clock. */
struct timing pattern_time(struct pattern *pattern, uint64_t ns);

#endif

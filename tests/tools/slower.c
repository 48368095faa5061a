// SPDX-License-Identifier: MIT
/*
 * Prints how many nanoseconds longer a load takes on node 1 than on node 0, by its own clock.
 * The two take turns, so that a busy host slows both alike.
 */
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/statistics.h"
#include "base/units.h"
#include "patterns/pattern.h"

#define PAIRS 7

static double load_ns(struct pattern *chase, uint64_t ns)
{
	struct timing timing;

	/* The sensor has to notice the change, and the last turn's debt has to be paid. */
	pattern_time(chase, ns / 3);
	timing = pattern_time(chase, ns);
	return (double)timing.ns / timing.steps;
}

int main(void)
{
	struct pattern chases[2];
	double extra_ns[PAIRS];

	for (int node = 0; node < 2; node++) {
		struct buffer buffer;

		if (buffer_map(&buffer, 48 * MIB))
			return report_error(EXIT_FAILURE);
		numa_tonode_memory(buffer.base, buffer.bytes, node);
		pattern_init(&chases[node], PATTERN_CHASE, &buffer);
	}
	for (int i = 0; i < PAIRS; i++) {
		double near_ns = load_ns(&chases[0], 120 * NS_PER_MS);

		extra_ns[i] = load_ns(&chases[1], 300 * NS_PER_MS) - near_ns;
	}
	printf("%.0f\n", median(extra_ns, PAIRS));
	return EXIT_SUCCESS;
}

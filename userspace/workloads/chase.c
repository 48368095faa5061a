// SPDX-License-Identifier: MIT
#include "patterns/workload.h"

int main(int argc, char **argv)
{
	const struct workload chase = {
		PATTERN_CHASE, "tieremu-chase",
		"Follows a chain through every cache line, one load at a time.", "load", LINE_BYTES
	};

	return workload_main(&chase, argc, argv);
}

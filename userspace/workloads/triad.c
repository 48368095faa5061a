// SPDX-License-Identifier: MIT
#include "patterns/workload.h"

int main(int argc, char **argv)
{
	const struct workload triad = { PATTERN_TRIAD, "tieremu-triad",
					"Streams a[i] = b[i] + k * c[i] over three arrays.",
					"element", TRIAD_BYTES_PER_ELEMENT };

	return workload_main(&triad, argc, argv);
}

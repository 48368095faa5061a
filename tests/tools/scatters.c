// SPDX-License-Identifier: MIT
/* scatters STEPS: stores to random lines of 8 MiB, and loads none. */
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/buffer.h"

#define BYTES_LOG 23

int main(int argc, char **argv)
{
	struct buffer buffer;
	uint64_t steps;

	if (parse_count(argc == 2 ? argv[1] : "", 1, UINT32_MAX, &steps) ||
	    buffer_map(&buffer, 1 << BYTES_LOG))
		return report_error(EXIT_USAGE);
	for (uint64_t step = 0; step < steps; step++)
		((volatile char *)buffer.base)[step * 0x9e3779b97f4a7c15 >> (64 - BYTES_LOG)] = 1;
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
/* naps STEPS: chases through 8 MiB in 400 bursts of so many steps, and sleeps 10 ms after each. */
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/pattern.h"

#define BURSTS 400

int main(int argc, char **argv)
{
	struct pattern chase;
	struct buffer buffer;
	uint64_t steps;

	if (parse_count(argc == 2 ? argv[1] : "", 1, UINT32_MAX, &steps) ||
	    buffer_map(&buffer, 8 * MIB))
		return report_error(EXIT_USAGE);
	pattern_init(&chase, PATTERN_CHASE, &buffer);
	for (int i = 0; i < BURSTS; i++) {
		pattern_step(&chase, steps);
		sleep_ns(10 * NS_PER_MS);
	}
	return EXIT_SUCCESS;
}

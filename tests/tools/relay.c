// SPDX-License-Identifier: MIT
/*
 * relay THREADS STEPS: so many threads, one after another, each chase so many steps through 8 MiB.
 */
#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/pattern.h"

static struct pattern chase;
static uint64_t steps;

static void *run(void *unused)
{
	pattern_step(&chase, steps);
	return unused;
}

int main(int argc, char **argv)
{
	struct buffer buffer;
	uint64_t threads;
	pthread_t thread;

	if (parse_count(argc == 3 ? argv[1] : "", 1, UINT32_MAX, &threads) ||
	    parse_count(argv[2], 1, UINT32_MAX, &steps) || buffer_map(&buffer, 8 * MIB))
		return report_error(EXIT_USAGE);
	pattern_init(&chase, PATTERN_CHASE, &buffer);
	while (threads--)
		if (pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

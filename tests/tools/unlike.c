// SPDX-License-Identifier: MIT
/*
 * unlike STEPS: one thread chases through 8 MiB for so many steps, while another only computes.
 * Prints the CPU time of each, by its own clock.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/pattern.h"

/* About as long as one load takes on the simulated server. */
#define COMPUTE_STEPS_PER_LOAD 1000

struct work {
	struct pattern pattern;
	uint64_t steps;
	double cpu_s;
};

static double cpu_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void *run(void *argument)
{
	struct work *work = argument;
	double start = cpu_s();

	pattern_step(&work->pattern, work->steps);
	work->cpu_s = cpu_s() - start;
	return NULL;
}

int main(int argc, char **argv)
{
	struct work chase, compute = { .pattern.kind = PATTERN_COMPUTE };
	struct buffer buffer;
	pthread_t second;

	if (parse_count(argc == 2 ? argv[1] : "", 1, UINT32_MAX, &chase.steps) ||
	    buffer_map(&buffer, 8 * MIB))
		return report_error(EXIT_USAGE);
	pattern_init(&chase.pattern, PATTERN_CHASE, &buffer);
	compute.steps = COMPUTE_STEPS_PER_LOAD * chase.steps;
	if (pthread_create(&second, NULL, run, &compute))
		return EXIT_FAILURE;
	run(&chase);
	pthread_join(second, NULL);
	printf("{\"chase_s\": %f, \"compute_s\": %f}\n", chase.cpu_s, compute.cpu_s);
	return EXIT_SUCCESS;
}

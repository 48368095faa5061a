// SPDX-License-Identifier: MIT
/*
 * threads PATTERN PATTERN: for each line of input, runs one thread on each of CPUs 0 and 1, each
 * over 64 MiB, for 2 s. Prints a line whenever it is ready for the next.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/pattern.h"

static struct pattern patterns[2];

static void *run(void *pattern)
{
	struct idset cpu = { 0 };

	idset_add(&cpu, (struct pattern *)pattern - patterns);
	if (run_on(&cpu))
		exit(report_error(EXIT_FAILURE));
	pattern_time(pattern, 2 * NS_PER_S);
	return NULL;
}

int main(int argc, char **argv)
{
	int kind;
	const struct flag choice = { .value_name = PATTERN_CHOICES, .target = &kind };
	struct buffer buffer;
	pthread_t second;

	record_error("give two of " PATTERN_CHOICES);
	for (int i = 0; i < 2; i++) {
		if (argc != 3 || flag_choice(&choice, argv[i + 1]) || buffer_map(&buffer, 64 * MIB))
			return report_error(EXIT_USAGE);
		pattern_init(&patterns[i], kind, &buffer);
	}
	for (char line[8]; puts("ready"), fflush(stdout), fgets(line, sizeof(line), stdin);) {
		if (pthread_create(&second, NULL, run, &patterns[1]))
			return EXIT_FAILURE;
		run(&patterns[0]);
		pthread_join(second, NULL);
	}
	return EXIT_SUCCESS;
}

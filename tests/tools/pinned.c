// SPDX-License-Identifier: MIT
/*
 * pinned LIST...: has a thread pinned to each list of CPUs, and leaves its first thread as it is.
 * Prints the threads' numbers on one line. They wake ten times a second, until the input ends.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "patterns/buffer.h"

static sem_t is_pinned;

static void *stay(void *list)
{
	struct idset cpus;

	if (idset_parse(list, &cpus) || run_on(&cpus))
		exit(report_error(EXIT_FAILURE));
	printf("%d ", gettid());
	sem_post(&is_pinned);
	for (;;)
		sleep_ns(100 * NS_PER_MS);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sem_init(&is_pinned, 0, 0);
	for (int i = 1; i < argc; i++)
		if (pthread_create(&thread, NULL, stay, argv[i]) || sem_wait(&is_pinned))
			return EXIT_FAILURE;
	puts("");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return EXIT_SUCCESS;
}

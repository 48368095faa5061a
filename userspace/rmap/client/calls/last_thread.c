// SPDX-License-Identifier: MIT
#include "rmap/client/calls/last_thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "rmap/client/core/guard.h"
#include "rmap/client/regions/process.h"

/* The pager and the watchdog. */
#define OWN_THREADS 2

static pthread_key_t key;

/* Ends the process once it has only @idle threads of the program's. */
static void *wait_for_the_others(void *idle)
{
	char status[8192];
	uint64_t threads;

	while (!read_text("/proc/self/status", status, sizeof(status)) &&
	       find_field(status, "Threads:", &threads)) {
		if (threads == (uintptr_t)idle + (process.started ? OWN_THREADS : 0))
			exit(EXIT_SUCCESS);
		sleep_ns(50 * NS_PER_MS);
	}
	return NULL;
}

/* The first thread counts on as a zombie. */
static void *wait_beside_zombie(void *unused)
{
	(void)unused;
	return wait_for_the_others((void *)2);
}

static void first_thread_ends(void *round)
{
	/* Again, after the program's own destructors. */
	if (round == &key)
		pthread_setspecific(key, &process);
	/* An shm server copies from this process by its number, which a zombie does not allow. */
	else if (process.started && strcmp(process.servers.each->provider.s, "shm") == 0)
		wait_for_the_others((void *)1);
	else
		start_thread(wait_beside_zombie);
}

static void make_key(void)
{
	pthread_key_create(&key, first_thread_ends);
}

void last_thread_watch(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_key);
	pthread_setspecific(key, &key);
}

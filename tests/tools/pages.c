// SPDX-License-Identifier: MIT
/* Touches memory in one of several ways, and asks the kernel where each page went. */
#include <fcntl.h>
#include <numaif.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/options.h"
#include "base/tiers.h"
#include "base/units.h"

#define PAGE_BYTES 4096
#define HUGE_BYTES (2 * MIB)
#define WORKERS 4

enum way {
	PLAIN,
	MLOCK,
	THREADS,
	FORK,
	SHARED,
	MOVE_HOME,
	HUGETLB
};
#define WAYS "plain|mlock|threads|fork|shared|move-home|hugetlb"

struct part {
	char *base;
	size_t bytes;
};

static struct tiers tiers;
static struct part whole;
static const char *file;
/* Shared with the children. */
static struct {
	_Atomic uint64_t local, remote;
	pthread_barrier_t all_touched;
} * tally;

static void need(bool holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static void *touch(void *argument)
{
	const struct part *part = argument;

	for (size_t at = 0; at < part->bytes; at += PAGE_BYTES)
		if (file)
			(void)*(volatile char *)(part->base + at);
		else
			part->base[at] = 1;
	return NULL;
}

/* Counts the pages of @part, after moving them to @node unless that is negative. */
static void count(const struct part *part, int node)
{
	size_t length = part->bytes / PAGE_BYTES;

	for (size_t first = 0; first < length; first += 512) {
		size_t batch = length - first < 512 ? length - first : 512;
		int status[512], nodes[512];
		void *pages[512];

		for (size_t i = 0; i < batch; i++) {
			pages[i] = part->base + (first + i) * PAGE_BYTES;
			nodes[i] = node;
		}
		need(node < 0 || move_pages(0, batch, pages, nodes, status, 0) >= 0, "move_pages");
		need(!move_pages(0, batch, pages, NULL, status, 0), "move_pages");
		for (size_t i = 0; i < batch; i++) {
			if (status[i] >= 0 && idset_has(&tiers.local_nodes, status[i]))
				tally->local += PAGE_BYTES;
			if (status[i] >= 0 && idset_has(&tiers.remote_nodes, status[i]))
				tally->remote += PAGE_BYTES;
		}
	}
}

static void touch_in_parts(enum way way)
{
	struct part parts[WORKERS];
	pthread_t threads[WORKERS];

	for (int i = 0; i < WORKERS; i++) {
		parts[i] = (struct part){ whole.base + i * whole.bytes / WORKERS,
					  whole.bytes / WORKERS };
		if (way == THREADS) {
			need(!pthread_create(&threads[i], NULL, touch, &parts[i]),
			     "pthread_create");
		} else if (!fork()) {
			touch(&parts[i]);
			pthread_barrier_wait(&tally->all_touched);
			count(&parts[i], -1);
			_exit(0);
		}
	}
	for (int i = 0; i < WORKERS; i++)
		need(way == THREADS ? !pthread_join(threads[i], NULL) : wait(NULL) > 0, "wait");
}

static char *map(enum way way, size_t bytes)
{
	int flags = MAP_ANONYMOUS | (way == SHARED ? MAP_SHARED : MAP_PRIVATE);
	char *base;

	if (file)
		return mmap(NULL, bytes, PROT_READ, MAP_SHARED, open(file, O_RDONLY), 0);
	if (way == HUGETLB)
		return mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_HUGETLB, -1, 0);
	base = mmap(NULL, bytes + HUGE_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
	return base == MAP_FAILED ? base : base + -(uintptr_t)base % HUGE_BYTES;
}

static void allocate(enum way way, size_t bytes)
{
	whole = (struct part){ map(way, bytes), bytes };
	need(whole.base != MAP_FAILED, "mmap");
	if (way == MLOCK)
		need(!mlock(whole.base, bytes), "mlock");
	if (way == THREADS || way == FORK)
		touch_in_parts(way);
	else
		touch(&whole);
}

static void report(enum way way)
{
	if (way != FORK)
		count(&whole, way == MOVE_HOME ? idset_next(&tiers.local_nodes, -1) : -1);
	printf("{\"local_mib\": %.2f, \"remote_mib\": %.2f}\n", (double)tally->local / MIB,
	       (double)tally->remote / MIB);
	fflush(stdout);
	tally->local = tally->remote = 0;
}

int main(int argc, char **argv)
{
	uint64_t size = 400 * MIB;
	int way = PLAIN;
	bool stay = false;
	const struct flag flags[] = {
		FLAG("size", "SIZE", flag_size, &size, "how much to touch (default 400M)"),
		FLAG("way", WAYS, flag_choice, &way, "how"),
		FLAG("file", "FILE", flag_text, &file, "map that, and read it"),
		FLAG("stay", NULL, flag_switch, &stay,
		     "report again for each line of input; 'again' first frees and touches anew"),
		{ 0 },
	};
	pthread_barrierattr_t across_processes;
	char line[32];

	if (parse_flags(&(struct usage){ "pages", "[FLAGS]", "", flags, 0 }, argc, argv) < 0 ||
	    tiers_read(&tiers))
		return report_error(EXIT_USAGE);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_SHARED, -1,
		     0);
	need(tally != MAP_FAILED, "mmap");
	pthread_barrierattr_init(&across_processes);
	pthread_barrierattr_setpshared(&across_processes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&tally->all_touched, &across_processes, WORKERS);

	allocate(way, size);
	report(way);
	while (stay && fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "again\n") == 0) {
			munmap(whole.base, whole.bytes);
			allocate(way, size);
		}
		report(way);
	}
	return EXIT_SUCCESS;
}

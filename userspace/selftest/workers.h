/* SPDX-License-Identifier: MIT */
/*
 * Programs that run a slice at a time, and time themselves. The same process serves with the
 * emulation off and on, since two processes differ by more than the error to be measured.
 */
#ifndef TIEREMU_SELFTEST_WORKERS_H
#define TIEREMU_SELFTEST_WORKERS_H

#include <sys/types.h>

#include "base/tiers.h"
#include "patterns/pattern.h"

#define MAX_WORKERS 2

struct worker {
	enum pattern_kind pattern;
	uint64_t bytes;
	int remote_percent;
	int cpu;
	/* The cgroup to enter, or NULL. */
	const char *cgroup;
	/* A thread of the first worker's process, and not a process of its own. */
	bool is_thread;
	/* Sleeps for half of the time. */
	bool naps;
};

struct slice_plan {
	/* Before the slice, for debts and queues to settle. */
	uint64_t warm_up_ns;
	uint64_t ns;
	/* The worker delays itself by this much a step, as a perfect emulator would. */
	uint64_t own_delay_ns;
};

struct slice {
	uint64_t steps;
	/* Without the naps. */
	uint64_t wall_ns;
	uint64_t cpu_ns;
};

struct workers {
	int count;
	int sockets[MAX_WORKERS];
	/* 0 for a thread. */
	pid_t pids[MAX_WORKERS];
};

/* Returns once each worker has filled its memory. Call workers_stop() after a failure too. */
int workers_start(struct workers *workers, const struct worker *each, int count,
		  const struct tiers *tiers);
/* All run at once. */
int workers_slice(const struct workers *workers, struct slice_plan plan, struct slice *slices);
void workers_stop(struct workers *workers);

#endif

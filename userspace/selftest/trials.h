/* SPDX-License-Identifier: MIT */
/* What the self-test tries, and what it expects. */
#ifndef TIEREMU_TRIALS_H
#define TIEREMU_TRIALS_H

#include "selftest/workers.h"

#define MAX_JOBS 2

/* How a worker's error follows from a slice with the emulation off, and one with it on. */
enum gauge {
	/* It only keeps the other company. */
	GAUGE_NONE,
	/* (achieved - asked) / asked, of the whole time of a step. */
	GAUGE_TOTAL,
	/* The same, of the added time alone, with each cache line that it fetches as one miss. */
	GAUGE_DELAY,
	/* The change in its share of the CPU. */
	GAUGE_CPU_SHARE,
	/* Its bytes a second, against an equal share of the modelled link. */
	GAUGE_RATE,
};

struct role {
	enum pattern_kind pattern;
	int remote_percent;
	/* From 1; 0 is outside any job. */
	int job;
	enum gauge gauge;
	/* The largest error that passes; 0 if the error is only to be stated. */
	double target;
	/* A quarter of the cache, and not many times it. */
	bool fits_cache;
	bool on_second_cpu;
	bool is_thread;
	bool naps;
};

struct trial {
	const char *name;
	const char *about;
	uint64_t extra_ns[MAX_JOBS];
	struct role roles[MAX_WORKERS];
	int nr_roles;
	/* If not 0, the modelled link gets this share of what the workers reach without it. */
	int link_percent;
	/*
	 * In place of running undelayed, the program spins for the delay itself. What any pause
	 * costs on this machine then cancels, and the emulator's own error is left.
	 */
	bool against_pauses;
	/* One of the remote chases whose mean and worst error stand for the machine. */
	bool headline;
	bool only_in_full;
};

/* Ends with an entry of zeros. */
extern const struct trial trials[];

#endif

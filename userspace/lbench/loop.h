/* SPDX-License-Identifier: MIT */
/* The ways to walk a block. No one is fastest on every processor, so a thread tries each. */
#ifndef LBENCH_LOOP_H
#define LBENCH_LOOP_H

#include <stdint.h>

/* In the order of LOOP_CHOICES. */
enum loop {
	/* Leaves all to the processor's prefetchers. */
	LOOP_PLAIN,
	/* Prefetches two pages ahead, which also spares it the wait for the TLB. */
	LOOP_AHEAD,
	/* The pages side by side, for a prefetcher that keeps few misses in flight on each. */
	LOOP_STREAMS,
	/* LOOP_AHEAD in 128-bit vectors, which is faster on some cores. */
	LOOP_NARROW,
	LOOP_AUTO
};
#define LOOPS LOOP_AUTO
#define LOOP_CHOICES "plain|ahead|streams|narrow|auto"

/* The loops take turns, so that a change in others' traffic favours none. */
#define TRIAL_ROUNDS 9
#define TURN_BLOCKS 256

/* Starts as zeros. It times the thread's real work, and so adds no traffic. */
struct loop_trial {
	unsigned int blocks;
	double turn_ns[LOOPS][TRIAL_ROUNDS];
};

/* The loop for the next block. */
enum loop trial_next(const struct loop_trial *trial);
/* Takes that block's time. Returns the fastest loop after the last turn, and LOOP_AUTO before. */
enum loop trial_add(struct loop_trial *trial, uint64_t ns);

/* NULL for LOOP_AUTO. */
const char *loop_name(enum loop loop);

#endif

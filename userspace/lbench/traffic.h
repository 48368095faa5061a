/* SPDX-License-Identifier: MIT */
/* Pinned threads, each of which passes over its own share of the array again and again. */
#ifndef LBENCH_TRAFFIC_H
#define LBENCH_TRAFFIC_H

#include <stdint.h>

#include "base/idset.h"
#include "lbench/array.h"
#include "lbench/kernel.h"

struct traffic_plan {
	const struct array *array;
	const struct kernel *kernel;
	enum loop loop;
	unsigned int flops;
	/* The threads take the CPUs in order, and start over if there are too few. */
	unsigned int threads;
	struct idset cpus;
	/*
	 * The work of this many passes over the array; 0 is without end. A fast thread does more
	 * of it, on its own share, so that the load does not tail off while a slow one finishes.
	 */
	uint64_t passes;
	/* Of all threads together; 0 is as fast as they can. */
	double bytes_per_s;
	/* If not NULL, the threads add their bytes to it as they go. */
	_Atomic uint64_t *tally;
};

struct traffic_count {
	uint64_t bytes;
	uint64_t ns;
};

struct traffic;

/* Returns once every thread runs and a block has moved. NULL, with the error recorded, if not. */
struct traffic *traffic_start(const struct traffic_plan *plan);
/* Until the passes are done, a request to stop comes, or @timeout_ns (0: never) has passed. */
void traffic_wait(struct traffic *traffic, uint64_t timeout_ns);
/* For traffic that was started with a rate. 0 pauses it. */
void traffic_set_rate(struct traffic *traffic, double bytes_per_s);
struct traffic_count traffic_so_far(const struct traffic *traffic);
/* The one that most threads use. LOOP_AUTO while all of them are still trying. */
enum loop traffic_loop(const struct traffic *traffic);
/* Ends the threads and frees @traffic. */
struct traffic_count traffic_stop(struct traffic *traffic);

static inline double traffic_rate(struct traffic_count count)
{
	return (double)count.bytes * NS_PER_S / count.ns;
}

#endif

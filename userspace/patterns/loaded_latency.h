/* SPDX-License-Identifier: MIT */
/* The latency of some nodes' memory while other CPUs read it, at rising rates. */
#ifndef TIEREMU_LOADED_LATENCY_H
#define TIEREMU_LOADED_LATENCY_H

#include <stdbool.h>

#include "base/idset.h"

#define LOAD_STEPS 7

struct loaded_latency {
	double idle_ns;
	/* Of reads, by all of the CPUs. */
	double peak_bytes_per_s;
	/* Fewer CPUs read nearly as much, so the peak is the memory's and not theirs. */
	bool saturated;
	/* Only if so: both ways together, when they write back each line that they read. */
	double mixed_bytes_per_s;
	/* Only if so. Each rate is the one reached, with the timed loads' own lines. */
	struct {
		double bytes_per_s;
		double ns;
	} steps[LOAD_STEPS];
};

/* The first of @cpus times its loads, and the others make the traffic. */
int measure_loaded_latency(const struct idset *cpus, const struct idset *nodes,
			   struct loaded_latency *found);

#endif

/* SPDX-License-Identifier: MIT */
/* The speed of some nodes' memory as some CPUs see it, by the caller's own clock. */
#ifndef TIEREMU_SPEED_H
#define TIEREMU_SPEED_H

#include <stdint.h>

#include "base/idset.h"
#include "base/statistics.h"
#include "patterns/buffer.h"

/* Well past the cache of @cpus, if @nodes have the room. */
uint64_t probe_bytes(const struct idset *cpus, const struct idset *nodes);
/* In small pages, and untouched. */
int probe_map(struct buffer *buffer, uint64_t bytes, const struct idset *nodes);

/* One load with nothing else under way, and no TLB miss. The median of many slices. */
int measure_latency(const struct idset *cpus, const struct idset *nodes, double *ns);
/* The same for the node of the CPU that the caller is on. */
int measure_own_latency(double *ns);
/*
 * Both tiers in turn, so that their difference has an interval that the machine's drift is not in.
 */
int measure_latency_gap(const struct idset *cpus, const struct idset *near_nodes,
			const struct idset *far_nodes, double *near_ns, struct interval *gap_ns);
/* STREAM triad, with a thread on each of @cpus. */
int measure_bandwidth(const struct idset *cpus, const struct idset *nodes, double *bytes_per_s);

#endif

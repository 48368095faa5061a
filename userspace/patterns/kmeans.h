/* SPDX-License-Identifier: MIT */
/*
 * Lloyd's K-means, with the false sharing that Zhang et al. found in Rodinia's. It works in
 * integers, so the answer does not depend on how the points are shared out among threads.
 */
#ifndef TIEREMU_KMEANS_H
#define TIEREMU_KMEANS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"
#include "patterns/buffer.h"

#define KMEANS_CLUSTERS 5
#define KMEANS_FEATURES 32
/* Keeps the number of points within a 32-bit counter. */
#define KMEANS_MAX_BYTES (256 * GIB)

struct point {
	int16_t feature[KMEANS_FEATURES];
};

#define KMEANS_BYTES_PER_POINT (sizeof(struct point) + sizeof(uint32_t))

struct kmeans {
	struct point *points;
	uint32_t *membership;
	size_t count;

	size_t threads;
	bool false_sharing;
	/* Holds each thread's sums, and then the counters. */
	struct buffer partial;

	/* The last iteration took the first @taken points, and moved @previous to @centres. */
	size_t taken;
	struct point previous[KMEANS_CLUSTERS], centres[KMEANS_CLUSTERS];
	uint64_t sums[KMEANS_CLUSTERS][KMEANS_FEATURES], sizes[KMEANS_CLUSTERS];
	uint64_t iterations;
};

/* Writes the points, and then their memberships, to @buffer. The first points are the centres. */
int kmeans_init(struct kmeans *kmeans, const struct buffer *buffer, size_t threads,
		bool false_sharing);
/* Leaves the buffer to the caller. */
void kmeans_free(struct kmeans *kmeans);
/* Where @thread counts the points that it gives to @cluster. */
uint32_t *kmeans_counter(const struct kmeans *kmeans, size_t thread, size_t cluster);
/*
 * A step assigns one point. If @steps is no multiple of the points, it is the first iteration
 * that is short, so that the check of the last one covers every point that was used.
 */
int kmeans_run(struct kmeans *kmeans, uint64_t steps);
/* Fails unless the last iteration is right. Reads the memberships, and not the points. */
int kmeans_check(const struct kmeans *kmeans, uint64_t *checksum);

#endif

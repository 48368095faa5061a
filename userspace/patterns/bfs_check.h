/* SPDX-License-Identifier: MIT */
/* Judges a search by its parents alone, without searching again. */
#ifndef TIEREMU_BFS_CHECK_H
#define TIEREMU_BFS_CHECK_H

#include "patterns/bfs.h"

/* A check that is not full reads the edges of one vertex in so many. */
#define BFS_CHECK_EVERY 61

/* Starts as zeros, and takes in each search that passes. */
struct bfs_findings {
	/* How many vertices every search reaches, and a digest of which. */
	uint64_t reached, component;
	uint32_t greatest_depth;
	uint64_t full_checks;
	/* Of the depths, which are the same whichever thread won a vertex. */
	uint64_t checksum;
};

/*
 * Fails unless the parents are a tree over the same vertices as before, each vertex's parent is
 * its neighbour, and no edge spans two levels or leaves the tree. The first check must be @full,
 * which also compares the edges with those that were drawn. Overwrites the depths.
 */
int bfs_check(const struct bfs *bfs, bool full, struct bfs_findings *findings);

#endif

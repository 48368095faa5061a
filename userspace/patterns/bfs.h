/* SPDX-License-Identifier: MIT */
/* Top-down breadth-first search, in the two orders of allocation that Wahlgren et al. compare. */
#ifndef TIEREMU_BFS_H
#define TIEREMU_BFS_H

#include <stdbool.h>

#include "patterns/graph.h"

/* As a parent and as a depth. Every byte of it is 0xff. */
#define BFS_UNREACHED UINT32_MAX

struct bfs {
	struct graph graph;
	/* The root is its own parent. With several threads, the others vary from run to run. */
	uint32_t *parents;
	/* Two bitmaps: a level, and the next. */
	uint64_t *frontiers;
	/* Only the check uses these. */
	uint32_t *depths;

	size_t threads;
	uint64_t root_seed;
	/* Of the last search. */
	uint32_t root;
	/* In all. A step follows one edge. */
	uint64_t searches, steps;
};

/* Of all arrays, the temporary one included. */
uint64_t bfs_bytes(const struct graph_shape *shape);
/*
 * Writes every array. The parents come last and the graph's pairs stay, unless @reordered: then
 * the parents come first, and the pairs are freed before the frontiers and the depths are made.
 */
int bfs_init(struct bfs *bfs, const struct graph_shape *shape, size_t threads, bool reordered);
void bfs_free(struct bfs *bfs);
/* The first search starts at the hub, and each other at a vertex that the one before reached. */
int bfs_search(struct bfs *bfs);

#endif

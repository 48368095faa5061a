/* SPDX-License-Identifier: MIT */
/* A symmetric R-MAT graph, in compressed sparse rows. */
#ifndef TIEREMU_GRAPH_H
#define TIEREMU_GRAPH_H

#include <stddef.h>
#include <stdint.h>

#include "patterns/rmat.h"

#define GRAPH_MAX_EDGE_FACTOR 1024

struct graph_shape {
	/* There are 2^@scale vertices, and @edge_factor pairs for each. */
	uint64_t scale, edge_factor;
	uint64_t seed;
};

struct graph {
	uint32_t vertices;
	/* The neighbours of v lie from edges[offsets[v]] up to edges[offsets[v + 1]]. */
	uint64_t *offsets;
	/* Each pair is here twice, once from either end. */
	uint32_t *edges;
	/* The edges as they were drawn, which only graph_build() needs. */
	struct pair *pairs;
	/* The sum of graph_term() over all edges, taken before they were in memory. */
	uint64_t digest;
};

/* It changes with either end, so the digest finds any one wrong edge. */
static inline uint64_t graph_term(uint64_t from, uint64_t to)
{
	return (2 * from + 1) * (2 * to + 1);
}

/* With the pairs. */
uint64_t graph_bytes(const struct graph_shape *shape);
/* Writes the pairs, the offsets and the edges, in that order. Free it after a failure too. */
int graph_build(struct graph *graph, const struct graph_shape *shape);
void graph_free_pairs(struct graph *graph);
void graph_free(struct graph *graph);
/* The first vertex of the highest degree. */
uint32_t graph_hub(const struct graph *graph);

#endif

/* SPDX-License-Identifier: MIT */
/* The edges of an R-MAT graph, each a function of the seed and its number. */
#ifndef TIEREMU_RMAT_H
#define TIEREMU_RMAT_H

#include <stdint.h>

/* Leaves a 32-bit number that is no vertex. */
#define RMAT_MAX_SCALE 31
#define RMAT_DRAW_BITS 16

struct pair {
	uint32_t from, to;
};

struct rmat {
	unsigned int scale;
	uint64_t edge_seed, scramble_key;
	/* For each draw, four levels' bits of the row and, above them, of the column. */
	uint8_t cells[1 << RMAT_DRAW_BITS];
};

/* For 2^@scale vertices. */
void rmat_init(struct rmat *rmat, unsigned int scale, uint64_t seed);
/* A permutation of the vertices. Without it, those of high degree would share a few pages. */
uint32_t rmat_scramble(const struct rmat *rmat, uint32_t vertex);
/* It may be a loop, or the same as another. */
struct pair rmat_edge(const struct rmat *rmat, uint64_t number);

#endif

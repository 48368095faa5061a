// SPDX-License-Identifier: MIT
#include "patterns/rmat.h"

#include <stddef.h>

#include "base/seeded.h"

#define LEVELS_PER_DRAW 4
#define LEVELS_PER_WORD (64 / RMAT_DRAW_BITS * LEVELS_PER_DRAW)
#define SIDE (1 << LEVELS_PER_DRAW)

static double cell_chance(unsigned int row, unsigned int column)
{
	static const double quadrant[2][2] = { { 0.57, 0.19 }, { 0.19, 0.05 } };
	double chance = 1;

	for (unsigned int level = 0; level < LEVELS_PER_DRAW; level++)
		chance *= quadrant[row >> level & 1][column >> level & 1];
	return chance;
}

void rmat_init(struct rmat *rmat, unsigned int scale, uint64_t seed)
{
	size_t draw = 0;
	double end = 0;

	rmat->scale = scale;
	rmat->edge_seed = seeded(seed, 0);
	rmat->scramble_key = seeded(seed, 1);
	for (unsigned int cell = 0; cell < SIDE * SIDE; cell++) {
		end += cell_chance(cell % SIDE, cell / SIDE) * sizeof(rmat->cells);
		for (; draw + 0.5 < end; draw++)
			rmat->cells[draw] = cell;
	}
}

/* Each step can be undone, modulo 2^scale. */
static inline uint32_t scramble(const struct rmat *rmat, uint32_t vertex)
{
	uint32_t mask = (UINT32_C(1) << rmat->scale) - 1;

	vertex = (vertex * UINT32_C(0x9e3779b1) + rmat->scramble_key) & mask;
	vertex ^= vertex >> (rmat->scale + 1) / 2;
	return vertex * UINT32_C(0x85ebca6b) & mask;
}

uint32_t rmat_scramble(const struct rmat *rmat, uint32_t vertex)
{
	return scramble(rmat, vertex);
}

struct pair rmat_edge(const struct rmat *rmat, uint64_t number)
{
	uint32_t row = 0, column = 0;
	uint64_t word = 0;

	/* The levels are independent, so scramble() may drop those past the scale. */
	for (unsigned int level = 0; level < rmat->scale; level += LEVELS_PER_DRAW) {
		uint32_t cell;

		if (level % LEVELS_PER_WORD == 0)
			word = seeded(rmat->edge_seed, 2 * number + level / LEVELS_PER_WORD);
		cell = rmat->cells[word % sizeof(rmat->cells)];
		word >>= RMAT_DRAW_BITS;
		row = row * SIDE + cell % SIDE;
		column = column * SIDE + cell / SIDE;
	}
	return (struct pair){ scramble(rmat, row), scramble(rmat, column) };
}

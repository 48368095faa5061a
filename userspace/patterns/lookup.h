/* SPDX-License-Identifier: MIT */
/* The table look-up of Monte Carlo neutron transport, on a unionised energy grid. */
#ifndef TIEREMU_LOOKUP_H
#define TIEREMU_LOOKUP_H

#include "base/units.h"
#include "patterns/nuclides.h"

/* For one more point in every nuclide's grid. */
#define LOOKUP_BYTES_PER_POINT \
	(NUCLIDES * (sizeof(struct grid_point) + sizeof(double) + sizeof(struct index_row)))
/* These keep the points from 3 to 2^27. */
#define LOOKUP_MIN_BYTES (64 * KIB)
#define LOOKUP_MAX_BYTES TIB
#define LOOKUP_SAMPLES 4096

/* For one energy of the union, each nuclide's last point that is not above it. */
struct index_row {
	uint32_t point[NUCLIDES];
};

struct lookup {
	/* In each nuclide's grid. The union has NUCLIDES times as many. */
	size_t points;
	/* One nuclide's grid after another. */
	struct grid_point *grids;
	/* The union, in order, and a row for each of its energies. */
	double *energies;
	struct index_row *index;
	struct material materials[MATERIALS];

	size_t threads;
	uint64_t steps;
	/* Of every result. It does not depend on their order. */
	uint64_t checksum;
	/* The results of steps 0, @sample_every, 2 * @sample_every and so on: a power of two. */
	struct cross_sections *samples;
	uint64_t sample_every;
};

/* Writes the samples, and then in @bytes the grids, the energies and the index, in that order. */
int lookup_init(struct lookup *lookup, uint64_t bytes, size_t threads);
void lookup_free(struct lookup *lookup);
/* Does @steps more. A step finds the cross sections of one particle in its material. */
int lookup_run(struct lookup *lookup, uint64_t steps);
/* How many samples it holds. */
size_t lookup_samples(const struct lookup *lookup);
/* Fails unless the samples are right. Reads none of the tables. */
int lookup_check(const struct lookup *lookup);

#endif

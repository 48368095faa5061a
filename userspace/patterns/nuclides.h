/* SPDX-License-Identifier: MIT */
/* Made-up nuclides, materials and particles. Each is a function of its number. */
#ifndef TIEREMU_NUCLIDES_H
#define TIEREMU_NUCLIDES_H

#include <stddef.h>
#include <stdint.h>

#define NUCLIDES 64
#define REACTIONS 5
#define MATERIALS 8

struct cross_sections {
	double of[REACTIONS];
};

struct grid_point {
	double energy;
	struct cross_sections sections;
};

struct material {
	size_t count;
	uint8_t nuclide[NUCLIDES];
	double density[NUCLIDES];
};

struct particle {
	double energy;
	size_t material;
};

/* At least @point, and less than @point + 1. No two are equal, up to 2^27 points. */
double nuclide_energy(size_t nuclide, size_t point);
struct grid_point nuclide_point(size_t nuclide, size_t point);
struct material seeded_material(size_t number);
/* Every nuclide's grid of @points, 3 or more, has a point on either side of its energy. */
struct particle seeded_particle(uint64_t number, size_t points);

#endif

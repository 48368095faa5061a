// SPDX-License-Identifier: MIT
#include "patterns/nuclides.h"

#include "base/seeded.h"

enum {
	ENERGY_SEED = 1,
	SECTION_SEED,
	MATERIAL_SEED,
	DENSITY_SEED,
	PARTICLE_SEED
};

/* Few enough that an energy is exact in a double. */
#define ENERGY_PLACES (1 << 20)

/* At least 0, and less than 1. */
static double fraction(uint64_t word)
{
	return (uint32_t)(word >> 32) * 0x1p-32;
}

double nuclide_energy(size_t nuclide, size_t point)
{
	uint64_t place = seeded(ENERGY_SEED, point * NUCLIDES + nuclide) % ENERGY_PLACES;

	return point + (double)(place * NUCLIDES + nuclide) / (ENERGY_PLACES * NUCLIDES);
}

struct grid_point nuclide_point(size_t nuclide, size_t point)
{
	struct grid_point result = { .energy = nuclide_energy(nuclide, point) };
	uint64_t first = (point * NUCLIDES + nuclide) * REACTIONS;

	for (size_t r = 0; r < REACTIONS; r++)
		result.sections.of[r] = 1 + fraction(seeded(SECTION_SEED, first + r));
	return result;
}

struct material seeded_material(size_t number)
{
	/* A fuel of many nuclides, and simpler materials around it. */
	static const size_t counts[MATERIALS] = { 40, 20, 12, 8, 6, 4, 4, 2 };
	struct material material = { .count = counts[number] };
	uint64_t word = seeded(MATERIAL_SEED, number);
	/* An odd stride repeats no nuclide. */
	size_t first = word % NUCLIDES, stride = word / NUCLIDES % NUCLIDES | 1;

	for (size_t i = 0; i < material.count; i++) {
		material.nuclide[i] = (first + i * stride) % NUCLIDES;
		material.density[i] = 0.5 + fraction(seeded(DENSITY_SEED, number * NUCLIDES + i));
	}
	return material;
}

struct particle seeded_particle(uint64_t number, size_t points)
{
	uint64_t word = seeded(PARTICLE_SEED, number);

	return (struct particle){ 1 + fraction(word) * (points - 2), word % MATERIALS };
}

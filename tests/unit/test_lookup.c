// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "patterns/lookup.h"

#define POINTS 11

static struct lookup start(size_t threads)
{
	struct lookup lookup;

	CHECK(lookup_init(&lookup, POINTS * LOOKUP_BYTES_PER_POINT + 100, threads) == 0);
	return lookup;
}

static void each_row_points_into_every_grid_at_its_energy(void)
{
	struct lookup lookup = start(1);

	CHECK(lookup.points == POINTS);
	for (size_t row = 1; row < POINTS * NUCLIDES; row++) {
		double energy = lookup.energies[row];
		int owners = 0;

		CHECK(lookup.energies[row - 1] < energy);
		for (size_t nuclide = 0; nuclide < NUCLIDES; nuclide++) {
			const struct grid_point *grid = &lookup.grids[nuclide * POINTS];
			size_t point = POINTS - 1;

			while (point && grid[point].energy > energy)
				point--;
			CHECK(lookup.index[row].point[nuclide] == point);
			owners += grid[point].energy == energy;
		}
		CHECK(owners == 1);
	}
	lookup_free(&lookup);
}

static void no_material_has_a_nuclide_twice(void)
{
	for (size_t number = 0; number < MATERIALS; number++) {
		struct material material = seeded_material(number);
		uint64_t seen = 0;

		for (size_t i = 0; i < material.count; i++)
			seen |= UINT64_C(1) << material.nuclide[i];
		CHECK((size_t)__builtin_popcountll(seen) == material.count);
	}
}

static void particles_cover_the_materials_and_the_inner_energies(void)
{
	int counts[MATERIALS][POINTS] = { 0 };

	for (int i = 0; i < 1000 * MATERIALS * (POINTS - 2); i++) {
		struct particle particle = seeded_particle(i, POINTS);

		counts[particle.material][(int)particle.energy]++;
	}
	for (int material = 0; material < MATERIALS; material++) {
		CHECK(counts[material][0] == 0 && counts[material][POINTS - 1] == 0);
		for (int point = 1; point < POINTS - 1; point++)
			CHECK(counts[material][point] > 850 && counts[material][point] < 1150);
	}
}

/* Linear interpolation is exact on a line, so the answer is known without either route. */
static void sections_that_rise_with_energy_give_that_line_times_the_density(void)
{
	struct lookup lookup = start(1);

	for (size_t i = 0; i < POINTS * NUCLIDES; i++)
		for (size_t r = 0; r < REACTIONS; r++)
			lookup.grids[i].sections.of[r] = r + 2 * lookup.grids[i].energy;
	CHECK(lookup_run(&lookup, 100) == 0);
	for (size_t step = 0; step < 100; step++) {
		struct particle particle = seeded_particle(step, POINTS);
		const struct material *material = &lookup.materials[particle.material];
		double density = 0;

		for (size_t i = 0; i < material->count; i++)
			density += material->density[i];
		for (size_t r = 0; r < REACTIONS; r++)
			CHECK(fabs(lookup.samples[step].of[r] -
				   density * (r + 2 * particle.energy)) < 1e-9);
	}
	lookup_free(&lookup);
}

static uint64_t checksum_of(size_t threads, uint64_t steps, uint64_t batch)
{
	struct lookup lookup = start(threads);

	for (uint64_t left = steps; left; left = steps - lookup.steps)
		CHECK(lookup_run(&lookup, left < batch ? left : batch) == 0);
	CHECK(lookup_check(&lookup) == 0);
	if (steps <= LOOKUP_SAMPLES)
		CHECK(lookup_samples(&lookup) == steps);
	else
		CHECK(lookup_samples(&lookup) > LOOKUP_SAMPLES / 2);
	lookup_free(&lookup);
	return lookup.checksum;
}

static void any_threads_and_batches_give_one_answer_and_right_samples(void)
{
	const uint64_t lengths[] = { 2, LOOKUP_SAMPLES, LOOKUP_SAMPLES + 1, 20001 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint64_t steps = lengths[i], expected = checksum_of(1, steps, steps);

		CHECK(checksum_of(7, steps, steps) == expected);
		CHECK(checksum_of(3, steps, 1001) == expected);
		CHECK(checksum_of(1, steps - 1, steps) != expected);
	}
}

static void the_smallest_tables_are_enough(void)
{
	struct lookup lookup;

	CHECK(lookup_init(&lookup, LOOKUP_MIN_BYTES, 1) == 0);
	CHECK(lookup.points == 3 && lookup_run(&lookup, 2000) == 0 && lookup_check(&lookup) == 0);
	lookup_free(&lookup);
}

static void the_check_finds_a_wrong_sample_at_either_end(void)
{
	struct lookup lookup = start(2);
	double *last, right;

	CHECK(lookup_run(&lookup, 2 * LOOKUP_SAMPLES) == 0);
	last = &lookup.samples[LOOKUP_SAMPLES - 1].of[REACTIONS - 1];
	right = *last;
	*last *= 1 + 1e-10;
	CHECK(lookup_check(&lookup) && strstr(last_error(), "look-up 8190 gave"));
	*last = right;
	lookup.samples[0].of[0] = NAN;
	CHECK(lookup_check(&lookup) && strstr(last_error(), "look-up 0 gave nan"));
	lookup_free(&lookup);
}

static void the_check_finds_a_table_that_memory_changed(void)
{
	for (int table = 0; table < 3; table++) {
		struct lookup lookup = start(1);
		size_t nuclide = lookup.materials[0].nuclide[0];

		if (table == 0)
			lookup.grids[nuclide * POINTS + 5].sections.of[2] += 1e-6;
		else if (table == 1)
			lookup.energies[POINTS * NUCLIDES / 2] = 0;
		else
			for (size_t row = 5 * NUCLIDES; row < 6 * NUCLIDES; row++)
				lookup.index[row].point[nuclide]--;
		CHECK(lookup_run(&lookup, 1000) == 0);
		CHECK(lookup_check(&lookup) == -1);
		lookup_free(&lookup);
	}
}

int main(void)
{
	RUN(each_row_points_into_every_grid_at_its_energy);
	RUN(no_material_has_a_nuclide_twice);
	RUN(particles_cover_the_materials_and_the_inner_energies);
	RUN(sections_that_rise_with_energy_give_that_line_times_the_density);
	RUN(any_threads_and_batches_give_one_answer_and_right_samples);
	RUN(the_smallest_tables_are_enough);
	RUN(the_check_finds_a_wrong_sample_at_either_end);
	RUN(the_check_finds_a_table_that_memory_changed);
	return finish();
}

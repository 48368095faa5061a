// SPDX-License-Identifier: MIT
#include "patterns/lookup.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/seeded.h"
#include "patterns/heap.h"
#include "patterns/team.h"

/* Relative. The check rounds in another order. */
#define TOLERANCE 1e-12

struct batch {
	struct lookup *lookup;
	uint64_t steps;
};

static ALLOCATION_SITE struct cross_sections *new_samples(size_t count)
{
	return heap_checked(malloc(count * sizeof(struct cross_sections)), "the samples");
}

static ALLOCATION_SITE struct grid_point *new_grids(size_t count)
{
	return heap_checked(malloc(count * sizeof(struct grid_point)), "the grids");
}

static ALLOCATION_SITE double *new_energies(size_t count)
{
	return heap_checked(malloc(count * sizeof(double)), "the energies");
}

static ALLOCATION_SITE struct index_row *new_index(size_t count)
{
	return heap_checked(malloc(count * sizeof(struct index_row)), "the index");
}

static int allocate(struct lookup *lookup)
{
	size_t count = lookup->points * NUCLIDES;

	lookup->samples = new_samples(LOOKUP_SAMPLES);
	lookup->grids = new_grids(count);
	lookup->energies = new_energies(count);
	lookup->index = new_index(count);
	return lookup->samples && lookup->grids && lookup->energies && lookup->index ? 0 : -1;
}

/* Only points of the same number can be out of order, so each set of them is sorted alone. */
static void sort_energies(double *energies, size_t point)
{
	for (size_t nuclide = 0; nuclide < NUCLIDES; nuclide++) {
		double energy = nuclide_energy(nuclide, point);
		size_t at = nuclide;

		for (; at && energies[at - 1] > energy; at--)
			energies[at] = energies[at - 1];
		energies[at] = energy;
	}
}

/* The rows of point 0 give 0 to a nuclide that has no point so low. No particle is that low. */
static void index_energies(struct index_row *rows, const double *energies, size_t point)
{
	double own[NUCLIDES];

	for (size_t nuclide = 0; nuclide < NUCLIDES; nuclide++)
		own[nuclide] = nuclide_energy(nuclide, point);
	for (size_t row = 0; row < NUCLIDES; row++)
		for (size_t nuclide = 0; nuclide < NUCLIDES; nuclide++)
			rows[row].point[nuclide] = point - (point && own[nuclide] > energies[row]);
}

int lookup_init(struct lookup *lookup, uint64_t bytes, size_t threads)
{
	size_t points = bytes / LOOKUP_BYTES_PER_POINT;

	*lookup = (struct lookup){ .points = points, .threads = threads, .sample_every = 1 };
	if (heap_has_room(bytes) || allocate(lookup)) {
		lookup_free(lookup);
		return fail("%s; give a smaller --size", last_error());
	}
	for (size_t i = 0; i < MATERIALS; i++)
		lookup->materials[i] = seeded_material(i);
	memset(lookup->samples, 0, LOOKUP_SAMPLES * sizeof(*lookup->samples));
	for (size_t nuclide = 0; nuclide < NUCLIDES; nuclide++)
		for (size_t point = 0; point < points; point++)
			lookup->grids[nuclide * points + point] = nuclide_point(nuclide, point);
	for (size_t point = 0; point < points; point++)
		sort_energies(&lookup->energies[point * NUCLIDES], point);
	for (size_t point = 0; point < points; point++)
		index_energies(&lookup->index[point * NUCLIDES],
			       &lookup->energies[point * NUCLIDES], point);
	return 0;
}

void lookup_free(struct lookup *lookup)
{
	free(lookup->samples);
	free(lookup->grids);
	free(lookup->energies);
	free(lookup->index);
}

static const struct index_row *find_row(const struct lookup *lookup, double energy)
{
	size_t low = 0, high = lookup->points * NUCLIDES;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (lookup->energies[middle] <= energy)
			low = middle;
		else
			high = middle;
	}
	return &lookup->index[low];
}

static struct cross_sections look_up(const struct lookup *lookup, struct particle particle)
{
	const struct material *material = &lookup->materials[particle.material];
	const struct index_row *row = find_row(lookup, particle.energy);
	struct cross_sections sum = { 0 };

	for (size_t i = 0; i < material->count; i++) {
		size_t nuclide = material->nuclide[i];
		const struct grid_point *low =
			&lookup->grids[nuclide * lookup->points + row->point[nuclide]];
		const double *below = low[0].sections.of, *above = low[1].sections.of;
		double part = (particle.energy - low[0].energy) / (low[1].energy - low[0].energy);

		for (size_t r = 0; r < REACTIONS; r++)
			sum.of[r] +=
				material->density[i] * (below[r] + part * (above[r] - below[r]));
	}
	return sum;
}

static uint64_t digest(uint64_t step, const struct cross_sections *result)
{
	uint64_t words[REACTIONS], value = step;

	memcpy(words, result->of, sizeof(words));
	for (size_t r = 0; r < REACTIONS; r++)
		value = seeded(value, words[r]);
	return value;
}

static void look_up_share(void *shared, size_t thread)
{
	const struct batch *batch = shared;
	struct lookup *lookup = batch->lookup;
	uint64_t each = batch->steps / lookup->threads, extra = batch->steps % lookup->threads;
	uint64_t first = lookup->steps + thread * each + (thread < extra ? thread : extra);
	uint64_t end = first + each + (thread < extra), checksum = 0;

	for (uint64_t step = first; step < end; step++) {
		struct cross_sections result =
			look_up(lookup, seeded_particle(step, lookup->points));

		checksum += digest(step, &result);
		if (!(step & (lookup->sample_every - 1)))
			lookup->samples[step / lookup->sample_every] = result;
	}
	__atomic_fetch_add(&lookup->checksum, checksum, __ATOMIC_RELAXED);
}

static uint64_t samples_in(uint64_t steps, uint64_t every)
{
	return steps / every + (steps % every != 0);
}

size_t lookup_samples(const struct lookup *lookup)
{
	return samples_in(lookup->steps, lookup->sample_every);
}

/* So a run of any length has samples from end to end, and the check's cost is bounded. */
static void drop_every_other_sample(struct lookup *lookup)
{
	lookup->sample_every *= 2;
	for (size_t i = 1; i < lookup_samples(lookup); i++)
		lookup->samples[i] = lookup->samples[2 * i];
}

int lookup_run(struct lookup *lookup, uint64_t steps)
{
	struct batch batch = { lookup, steps };

	while (samples_in(lookup->steps + steps, lookup->sample_every) > LOOKUP_SAMPLES)
		drop_every_other_sample(lookup);
	if (team_run(lookup->threads, look_up_share, &batch))
		return -1;
	lookup->steps += steps;
	return 0;
}

/* It needs no search: the whole part of an energy is the point below it, or the point above. */
static struct cross_sections work_out(struct particle particle)
{
	struct material material = seeded_material(particle.material);
	struct cross_sections sum = { 0 };
	size_t near = particle.energy;

	for (size_t i = 0; i < material.count; i++) {
		size_t nuclide = material.nuclide[i];
		size_t point = near - (nuclide_energy(nuclide, near) > particle.energy);
		struct grid_point low = nuclide_point(nuclide, point);
		struct grid_point high = nuclide_point(nuclide, point + 1);

		for (size_t r = 0; r < REACTIONS; r++)
			sum.of[r] += (low.sections.of[r] * (high.energy - particle.energy) +
				      high.sections.of[r] * (particle.energy - low.energy)) /
				     (high.energy - low.energy) * material.density[i];
	}
	return sum;
}

int lookup_check(const struct lookup *lookup)
{
	for (size_t i = 0; i < lookup_samples(lookup); i++) {
		uint64_t step = i * lookup->sample_every;
		struct cross_sections right = work_out(seeded_particle(step, lookup->points));

		for (size_t r = 0; r < REACTIONS; r++) {
			double got = lookup->samples[i].of[r];

			if (isnan(got) || fabs(got - right.of[r]) > TOLERANCE * right.of[r])
				return fail("look-up %" PRIu64 " gave %.15g, and not %.15g", step,
					    got, right.of[r]);
		}
	}
	return 0;
}

// SPDX-License-Identifier: MIT
#include "recorders/profile/bins.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

#define FIRST_PLACES 64

static struct bin *place_of(const struct bins *bins, int32_t pid, uint64_t block)
{
	size_t i = (block * 0x9e3779b97f4a7c15 + pid) * 0xd6e8feb86659fd93 >> 40;

	for (;; i++) {
		struct bin *bin = &bins->at[i % bins->places];

		if (!bin->pid || (bin->pid == pid && bin->block == block))
			return bin;
	}
}

static void merge(struct bin *into, const struct bin *bin)
{
	into->halves[0] += bin->halves[0];
	into->halves[1] += bin->halves[1];
	into->remote += bin->remote;
}

static void put(struct bins *bins, struct bin bin)
{
	struct bin *place = place_of(bins, bin.pid, bin.block);

	if (place->pid) {
		merge(place, &bin);
	} else {
		*place = bin;
		bins->count++;
	}
}

/* Leaves what @to held to the caller. */
static void copy(struct bins *to, struct bins from, unsigned int shift, size_t places)
{
	to->shift = shift;
	to->count = 0;
	to->places = places;
	to->at = allocate(places, sizeof(*to->at));
	for (size_t i = 0; i < from.places; i++) {
		struct bin bin = from.at[i];

		bin.block >>= shift - from.shift;
		if (bin.pid)
			put(to, bin);
	}
}

static void rebuild(struct bins *bins, unsigned int shift, size_t places)
{
	struct bin *old = bins->at;

	copy(bins, *bins, shift, places);
	free(old);
}

void bins_add(struct bins *bins, const struct access *access)
{
	struct bin bin = { .pid = access->pid, .remote = access->remote ? access->count : 0 };

	if (access->pid <= 0)
		return;
	if (access->shift > bins->shift)
		rebuild(bins, access->shift, bins->places);
	/* Wider bins do not help where each process has but one. */
	while (bins->count >= bins->most && bins->shift < ADDRESS_BITS - PAGE_SHIFT)
		rebuild(bins, bins->shift + 1, bins->places);
	if (bins->count >= bins->most)
		return;
	if (2 * bins->count >= bins->places)
		rebuild(bins, bins->shift, 2 * bins->places ?: FIRST_PLACES);
	bin.block = access->address >> PAGE_SHIFT >> bins->shift;
	bin.halves[access->half] = access->count;
	put(bins, bin);
}

static int by_address(const void *a, const void *b)
{
	const struct bin *x = a, *y = b;

	return x->pid != y->pid ? x->pid - y->pid : (x->block > y->block) - (x->block < y->block);
}

struct bin *bins_sorted(const struct bins *bins)
{
	struct bin *sorted = allocate(bins->count, sizeof(*sorted));
	size_t count = 0;

	for (size_t i = 0; i < bins->places; i++)
		if (bins->at[i].pid)
			sorted[count++] = bins->at[i];
	qsort(sorted, count, sizeof(*sorted), by_address);
	return sorted;
}

static int hottest_first(const void *a, const void *b, void *half)
{
	float x = ((const struct bin *)a)->halves[*(int *)half];
	float y = ((const struct bin *)b)->halves[*(int *)half];

	/* Ties must not keep the order that the other half gave them. */
	return (x < y) - (x > y) ?: by_address(a, b);
}

/*
 * Ranks the bins by one half of the sample, and adds half of the curve that the other then draws.
 * Ranking and measuring by the same counts would take their noise for skew.
 */
static void add_half_curve(struct bin *bins, size_t count, int half, double bin_percent,
			   double curve[CURVE_POINTS])
{
	double total = 0, sum = 0;
	size_t ranked = 0, taken = 0;

	qsort_r(bins, count, sizeof(*bins), hottest_first, &half);
	for (size_t i = 0; i < count; i++) {
		total += bins[i].halves[!half];
		ranked += bins[i].halves[half] > 0;
	}
	for (int percent = 0; percent < CURVE_POINTS && total > 0; percent++) {
		double reach = percent / bin_percent, part;

		for (; taken < ranked && taken + 1 <= reach; taken++)
			sum += bins[taken].halves[!half];
		/*
		 * Nothing is known of the bins that were not ranked, so they share the rest evenly.
		 */
		if (taken < ranked)
			part = (reach - taken) * bins[taken].halves[!half];
		else
			part = (total - sum) * (reach - taken) / fmax(100 / bin_percent - taken, 1);
		curve[percent] += (sum + part) / total / 2;
	}
}

/* Each width of bin gives a curve that some placement reaches, so the highest is the nearest. */
void bins_curve(const struct bins *bins, uint64_t footprint_bytes, double curve[CURVE_POINTS])
{
	double pages = fmax(footprint_bytes >> PAGE_SHIFT, ldexp(bins->count, bins->shift));

	for (int percent = 0; percent < CURVE_POINTS; percent++)
		curve[percent] = percent / 100.0;
	for (unsigned int shift = bins->shift;
	     bins->count && ldexp(CURVE_POINTS, shift) < 2 * pages; shift++) {
		double own[CURVE_POINTS] = { 0 };
		struct bins wider = { 0 };
		struct bin *sorted;

		copy(&wider, *bins, shift, bins->places);
		sorted = bins_sorted(&wider);
		for (int half = 0; half < 2; half++)
			add_half_curve(sorted, wider.count, half, ldexp(100, shift) / pages, own);
		for (int percent = 0; percent < CURVE_POINTS; percent++)
			curve[percent] = fmin(fmax(curve[percent], own[percent]), 1);
		free(sorted);
		free(wider.at);
	}
}

void bins_clear(struct bins *bins)
{
	free(bins->at);
	*bins = (struct bins){ .most = bins->most };
}

// SPDX-License-Identifier: MIT
/* The profiler's estimates, on simulated pages whose true rates are known. */
#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "base/seeded.h"
#include "recorders/profile/bins.h"
#include "recorders/profile/rounds.h"

#define PAGES 20000
#define FOOTPRINT ((uint64_t)PAGES << PAGE_SHIFT)

static const struct heat_round full_round = {
	.covers_ns = 1000000000,
	.pages = 1,
	.window_ns = { 8192000, 2048000, 512000, 128000, 32000, 8000 },
};

/* The exact mean over the outcomes, for a page with @per_s accesses a second. */
static double mean_estimate(double per_s)
{
	double reached = 1, mean = 0;

	for (unsigned int touches = 0; touches < HEAT_WINDOWS; touches++) {
		double missed = exp(-per_s * full_round.window_ns[touches] / 1e9);

		mean += reached * missed * round_accesses(&full_round, touches);
		reached *= 1 - missed;
	}
	return mean + reached * round_accesses(&full_round, HEAT_WINDOWS);
}

static void the_mean_estimate_is_the_rate_over_four_decades(void)
{
	for (int step = 0; step <= 44; step++) {
		double per_s = pow(10, step / 10.0);

		CHECK(fabs(mean_estimate(per_s) / per_s - 1) < 0.06);
	}
	CHECK(mean_estimate(1e7) < 2e5);
}

static void a_page_is_saturated_if_no_window_missed_it(void)
{
	struct heat_round round = { .window_ns = { 8000, 2000, 500 } };

	CHECK(!round_saturated(&round, 0) && !round_saturated(&round, 2));
	CHECK(round_saturated(&round, 3) && round_saturated(&full_round, HEAT_WINDOWS));
}

/* @hot of ten samples go to every @stride-th page of the first @stride tenths. */
static struct bins sampled(int samples, uint64_t hot, uint64_t stride, size_t most)
{
	struct bins bins = { .most = most };

	for (int i = 0; i < samples; i++) {
		uint64_t random = seeded(7, i), page = (random >> 20) % PAGES;

		if (random % 10 < hot)
			page = page % (PAGES / 10) * stride;
		bins_add(&bins, &(struct access){ .address = page << PAGE_SHIFT,
						  .count = 1,
						  .pid = 1,
						  .half = random >> 63 });
	}
	return bins;
}

static double curve_at(int percent, struct bins bins)
{
	double curve[CURVE_POINTS];

	bins_curve(&bins, FOOTPRINT, curve);
	bins_clear(&bins);
	CHECK(curve[0] == 0 && curve[100] == 1);
	for (int i = 1; i < CURVE_POINTS; i++)
		CHECK(curve[i] >= curve[i - 1]);
	return curve[percent];
}

/* Sorted by their own counts, these pages would put every access on a tenth of them. */
static void few_samples_of_even_accesses_do_not_look_skewed(void)
{
	CHECK(curve_at(10, sampled(2000, 0, 1, 32768)) < 0.13);
}

static void few_samples_find_a_hot_region(void)
{
	CHECK(fabs(curve_at(10, sampled(2000, 9, 1, 32768)) - 0.91) < 0.04);
}

static void many_samples_find_scattered_hot_pages(void)
{
	CHECK(fabs(curve_at(10, sampled(100000, 9, 10, 32768)) - 0.91) < 0.02);
}

static void bins_widen_at_their_limit_and_lose_nothing(void)
{
	struct bins bins = sampled(50000, 9, 1, 256);
	struct bin *sorted = bins_sorted(&bins);
	double total = 0;

	CHECK(bins.count <= 256 && bins.shift == 7 && bins.places <= 1024);
	for (size_t i = 0; i < bins.count; i++) {
		total += sorted[i].halves[0] + sorted[i].halves[1];
		CHECK(!i || sorted[i].block > sorted[i - 1].block);
	}
	CHECK(total == 50000);
	free(sorted);
	CHECK(curve_at(10, bins) > 0.85);
}

static void an_access_of_no_known_process_gets_no_bin(void)
{
	static const int32_t pids[] = { 0, -1, INT32_MIN, 7 };
	struct bins bins = { .most = 8 };
	struct bin *sorted;

	for (size_t i = 0; i < sizeof(pids) / sizeof(*pids); i++)
		bins_add(&bins, &(struct access){ .address = 4096, .count = 1, .pid = pids[i] });
	sorted = bins_sorted(&bins);
	CHECK(bins.count == 1 && sorted[0].pid == 7);
	free(sorted);
	bins_clear(&bins);
}

static void a_round_that_the_module_cannot_have_made_is_unsound(void)
{
	CHECK(round_is_sound(&full_round));
	CHECK(round_is_sound(&(struct heat_round){ .count = HEAT_PROBES, .shift = 45 }));
	CHECK(!round_is_sound(&(struct heat_round){ .count = HEAT_PROBES + 1 }));
	CHECK(!round_is_sound(&(struct heat_round){ .shift = 46 }));
	CHECK(!round_is_sound(&(struct heat_round){ .pages = UINT64_MAX }));
	CHECK(!round_is_sound(&(struct heat_round){ .covers_ns = UINT64_MAX }));
}

static void touches_past_the_last_window_add_nothing(void)
{
	struct heat_round round = { .covers_ns = 1000, .pages = 1, .window_ns = { 100 } };

	CHECK(round_accesses(&round, 1) == 10 && round_accesses(&round, PROBE_TOUCHES) == 10);
}

int main(void)
{
	RUN(the_mean_estimate_is_the_rate_over_four_decades);
	RUN(a_page_is_saturated_if_no_window_missed_it);
	RUN(few_samples_of_even_accesses_do_not_look_skewed);
	RUN(few_samples_find_a_hot_region);
	RUN(many_samples_find_scattered_hot_pages);
	RUN(bins_widen_at_their_limit_and_lose_nothing);
	RUN(touches_past_the_last_window_add_nothing);
	RUN(a_round_that_the_module_cannot_have_made_is_unsound);
	RUN(an_access_of_no_known_process_gets_no_bin);
	return finish();
}

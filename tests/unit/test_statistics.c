// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "base/statistics.h"

/* Of the samples @count down to 1, so that each bound is its own rank. */
static struct interval interval_of_ranks(size_t count)
{
	static double values[10000];

	for (size_t i = 0; i < count; i++)
		values[i] = count - i;
	return median_interval(values, count);
}

static bool has_ranks(size_t count, double low, double high)
{
	struct interval interval = interval_of_ranks(count);

	return interval.low == low && interval.high == high && interval.middle == (count + 1) / 2.0;
}

static void the_median_is_the_middle_or_the_mean_of_two(void)
{
	CHECK(median((double[]){ 7 }, 1) == 7);
	CHECK(median((double[]){ 9, -1, 2 }, 3) == 2);
	CHECK(median((double[]){ 100, 1, 4, 2 }, 4) == 3);
}

static void samples_are_sorted_however_close_or_far(void)
{
	double values[] = { 0.3, 1e300, 0.1, -1e300, 0.2 };

	CHECK(median(values, 5) == 0.2);
	for (int i = 1; i < 5; i++)
		CHECK(values[i - 1] < values[i]);
}

static void fewer_than_six_samples_give_no_bounds(void)
{
	for (size_t count = 1; count < 6; count++)
		CHECK(has_ranks(count, -INFINITY, INFINITY));
}

/* The ranks come from exact sums of binomial coefficients. */
static void the_bounds_are_those_of_the_sign_test(void)
{
	CHECK(has_ranks(6, 1, 6));
	CHECK(has_ranks(8, 1, 8));
	CHECK(has_ranks(9, 2, 8));
	CHECK(has_ranks(20, 6, 15));
	CHECK(has_ranks(100, 40, 61));
	CHECK(has_ranks(10000, 4902, 5099));
}

static void one_wild_sample_does_not_widen_the_bounds(void)
{
	struct interval interval = median_interval((double[]){ 1e9, 1, 2, 3, 4, 5, 6, 7, 8 }, 9);

	CHECK(interval.low == 2 && interval.middle == 5 && interval.high == 8);
}

/* 31 samples give 97.1% exactly, and the next narrower ranks 92.9%. */
static void the_bounds_hold_a_skewed_median_95_times_in_100(void)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int held = 0, trials = 4000;

	for (int trial = 0; trial < trials; trial++) {
		struct interval interval;
		double values[31];

		for (int i = 0; i < 31; i++)
			values[i] = -log1p(-erand48(seed));
		interval = median_interval(values, 31);
		held += interval.low <= M_LN2 && M_LN2 <= interval.high;
	}
	CHECK(held >= 0.95 * trials && held <= 0.985 * trials);
}

int main(void)
{
	RUN(the_median_is_the_middle_or_the_mean_of_two);
	RUN(samples_are_sorted_however_close_or_far);
	RUN(fewer_than_six_samples_give_no_bounds);
	RUN(the_bounds_are_those_of_the_sign_test);
	RUN(one_wild_sample_does_not_widen_the_bounds);
	RUN(the_bounds_hold_a_skewed_median_95_times_in_100);
	return finish();
}

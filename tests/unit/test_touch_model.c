// SPDX-License-Identifier: MIT
/* The pagetable sensor's arithmetic, on accessed bits that known patterns of access would set. */
#include "model_inputs.h"
#include "delay/touch_model.h"

#define MAX_CACHE_PAGES ((16ULL << 30) / 4096)
#define SAMPLE_PAGES 2048
#define RUNS (SAMPLE_PAGES / 64)

struct sample {
	struct page_marks runs[RUNS];
	__u64 weight;
	/* The last sweep's findings, and the running means. */
	struct touches touches;
	struct touches means;
	struct reuse reuse;
};

static void sweep(struct sample *sample, const __u64 *hits)
{
	struct reuse reuse = { 0 };

	sample->touches = (struct touches){ 0 };
	for (int run = 0; run < RUNS; run++) {
		model_count(&sample->touches, &sample->runs[run], hits[run], ~0ULL, sample->weight);
		model_count_reuse(&reuse, &sample->runs[run], hits[run], sample->weight);
		model_remember(&sample->runs[run], hits[run]);
	}
	model_note_touches(&sample->means, &sample->touches);
	model_note_reuse(&sample->reuse, &reuse);
}

/* The first @active pages get @rate accesses a sweep, at random; the next @hot, any number. */
static void sweep_at_random(struct sample *sample, int active, double rate, int hot)
{
	double chance = -expm1(-rate);
	__u64 hits[RUNS] = { 0 };

	for (int page = 0; page < active + hot; page++)
		hits[page / 64] |= (__u64)(page >= active || erand48(seed) < chance) << page % 64;
	sweep(sample, hits);
}

static void a_stream_is_counted_once_however_the_sweeps_cut_it(void)
{
	for (int speed = 8; speed < 200; speed++) {
		struct sample sample = { .weight = 3 };
		__u64 streamed = 0;

		for (int first = 0; first < SAMPLE_PAGES + speed; first += speed) {
			__u64 hits[RUNS] = { 0 };

			for (int page = first; page < first + speed && page < SAMPLE_PAGES; page++)
				hits[page / 64] |= 1ULL << page % 64;
			sweep(&sample, hits);
			streamed += sample.touches.streamed;
		}
		CHECK(streamed == 3 * SAMPLE_PAGES);
	}
}

static void pages_that_were_filled_before_they_were_watched_are_no_stream(void)
{
	struct sample sample = { .weight = 1 };
	__u64 none[RUNS] = { 0 };

	model_adopt(&sample.runs[0], ~0ULL);
	for (int i = 0; i <= HISTORY; i++) {
		sweep(&sample, none);
		CHECK(sample.touches.streamed == 0);
	}
}

static void random_access_is_hardly_ever_taken_for_a_stream(void)
{
	static const double rates[] = { 0.05, 0.2, 0.35, 0.7, 3 };

	for (size_t i = 0; i < sizeof(rates) / sizeof(*rates); i++) {
		struct sample sample = { .weight = 1 };
		double streamed = 0;

		for (int sweeps = -HISTORY; sweeps < 500; sweeps++) {
			sweep_at_random(&sample, SAMPLE_PAGES, rates[i], 0);
			streamed += (sweeps >= 0) * sample.touches.streamed;
		}
		CHECK(PAGE_LINES * streamed < 0.05 * rates[i] * SAMPLE_PAGES * 500);
	}
}

/* Estimated over true, for half of the sample; @hot more pages stay in the cache. */
static double estimated_rate(double rate, int hot)
{
	struct sample sample = { .weight = 16 };
	const int sweeps = 1000;
	double misses = 0;

	for (int i = -16; i < sweeps; i++) {
		sweep_at_random(&sample, SAMPLE_PAGES / 2, rate, hot);
		if (i >= 0)
			misses += model_misses(&sample.touches, &sample.means, WHOLE, 0).scattered;
	}
	return misses / sweeps / (16 * SAMPLE_PAGES / 2.0) / rate;
}

/* At the highest of these, the bits alone would lose half. */
static void returns_recover_the_rate_of_random_access_whatever_the_period(void)
{
	static const double rates[] = { 0.02, 0.1, 0.5, 0.7, 1, 1.5 };

	for (size_t i = 0; i < sizeof(rates) / sizeof(*rates); i++)
		CHECK(near(estimated_rate(rates[i], 0), 1, 0.03));
}

static void pages_that_stay_in_the_cache_add_nothing(void)
{
	CHECK(near(estimated_rate(0.1, SAMPLE_PAGES / 2), 1, 0.03));
}

static void a_page_that_comes_back_at_a_steady_beat_hides_no_misses(void)
{
	struct sample sample = { .weight = 1 };

	for (int i = 0; i < 16; i++) {
		__u64 hits[RUNS];

		for (int run = 0; run < RUNS; run++)
			hits[run] = 0x11ULL << i % 2 * 16;
		sweep(&sample, hits);
	}
	CHECK(model_misses(&sample.touches, &sample.means, WHOLE, 0).scattered == 2 * RUNS);
}

static void a_page_that_is_used_for_a_while_is_one_miss(void)
{
	struct sample sample = { .weight = 1 };
	__u64 misses = 0;

	for (int i = 0; i < 64; i++) {
		__u64 hits[RUNS];

		for (int run = 0; run < RUNS; run++)
			hits[run] = 1ULL << i / 4 * 4;
		sweep(&sample, hits);
		misses += model_misses(&sample.touches, &sample.means, WHOLE, 0).scattered;
	}
	CHECK(misses == RUNS * 16);
}

static void hot_pages_beyond_the_cache_get_the_least_and_are_reported(void)
{
	struct sample sample = { .weight = 1 };
	struct misses misses;

	for (int i = 0; i < 32; i++)
		sweep_at_random(&sample, 0, 0, SAMPLE_PAGES);
	misses = model_misses(&sample.touches, &sample.means, WHOLE, WHOLE);
	CHECK(misses.scattered == HOT_ACCESSES * SAMPLE_PAGES &&
	      misses.saturated == misses.scattered);
	CHECK(model_misses(&sample.touches, &sample.means, 0, 0).scattered == 0);
}

static void the_period_settles_where_over_a_third_of_the_pages_rest(void)
{
	for (int round = 0; goes_on(round, 50); round++) {
		double ns_per_touch = any(2 * MODEL_MS, 7 * MODEL_MS);
		__u64 period = any(MIN_PERIOD_NS, MAX_PERIOD_NS);
		struct sample sample = { .weight = 1 };

		for (int i = 0; i < 100; i++) {
			sweep_at_random(&sample, SAMPLE_PAGES, period / ns_per_touch, 0);
			period = model_sweep_period(period, &sample.means, 0, 0, WHOLE);
		}
		CHECK(near(exp(-(double)period / ns_per_touch), 0.39, 0.1));
	}
}

static void sweeps_are_fewest_with_no_misses_and_most_for_hot_or_new_pages(void)
{
	const struct touches cold = { .touched = 1000, .known = 1000, .rested = 1000 };
	const struct touches hot = { .touched = 1000, .hot = 1000 };

	CHECK(model_sweep_period(BUSY_PERIOD_NS, &cold, 0, 0, 0) == MAX_PERIOD_NS);
	CHECK(model_sweep_period(MAX_PERIOD_NS, &cold, 0, 0, WHOLE) == BUSY_PERIOD_NS);
	CHECK(model_sweep_period(BUSY_PERIOD_NS, &hot, 0, 0, WHOLE) == BUSY_PERIOD_NS);
	CHECK(model_sweep_period(4 * MODEL_MS, &hot, 0, WHOLE, WHOLE) == 3 * MODEL_MS);
	CHECK(model_sweep_period(4 * MODEL_MS, &cold, 2000, 0, WHOLE) == 3 * MODEL_MS);
	CHECK(model_sweep_period(MIN_PERIOD_NS, &hot, 0, WHOLE, WHOLE) == MIN_PERIOD_NS);
}

static bool swamps(double rate, __u64 cache_pages)
{
	struct sample sample = { .weight = 1 };

	for (int i = 0; i < 8; i++)
		sweep_at_random(&sample, SAMPLE_PAGES, rate, 0);
	return model_is_swamped(&sample.touches, cache_pages);
}

static void only_a_high_rate_beyond_the_cache_swamps_the_sample(void)
{
	CHECK(swamps(2, SAMPLE_PAGES / 3));
	CHECK(!swamps(1, SAMPLE_PAGES / 8));
	CHECK(!swamps(5, SAMPLE_PAGES));
}

static void a_chase_overlaps_nothing_and_updates_fill_the_buffers(void)
{
	__u64 last = 10000;

	CHECK(model_scattered_waits(10000, model_in_flight(10000, MODEL_MS, 100)) == 10000);
	CHECK(model_scattered_waits(50000, model_in_flight(50000, MODEL_MS, 100)) == 5000);
	CHECK(model_scattered_waits(MAX_PAGES, model_in_flight(MAX_PAGES, 1, MAX_LATENCY_NS)) ==
	      MAX_PAGES / FILL_BUFFERS);
	for (__u64 in_flight = 0; in_flight < 8 * WHOLE; in_flight++) {
		CHECK(last - model_scattered_waits(10000, in_flight) <= 10);
		last = model_scattered_waits(10000, in_flight);
	}
}

static void overlap_outlasts_a_few_slow_sweeps_but_not_a_change_of_phase(void)
{
	__u64 held = 0;

	CHECK(model_hold_in_flight(&held, 2 * WHOLE) == 2 * WHOLE && held == 0);
	model_hold_in_flight(&held, 5 * WHOLE);
	for (int i = 0; i < 4; i++)
		CHECK(model_hold_in_flight(&held, WHOLE) > CROWDED_IN_FLIGHT);
	model_hold_in_flight(&held, 1000 * WHOLE);
	for (int i = 0; i < 40; i++)
		model_hold_in_flight(&held, WHOLE);
	CHECK(model_hold_in_flight(&held, WHOLE) == WHOLE);
}

static double mean_skew(int hot)
{
	struct sample sample = { .weight = 1 };
	double sum = 0;

	for (int i = -16; i < 100; i++) {
		sweep_at_random(&sample, SAMPLE_PAGES / 2, log(2), hot);
		sum += (i >= 0) * model_skew(&sample.means);
	}
	return sum / 100 / WHOLE;
}

static void skew_is_the_share_of_touches_that_are_not_at_random(void)
{
	CHECK(near(mean_skew(0), 0, 0.04));
	CHECK(near(mean_skew(SAMPLE_PAGES / 4), 0.5, 0.04));
}

static void a_stream_waits_twice_a_page_and_up_to_four_times_if_it_is_fast(void)
{
	CHECK(model_stream_waits(1000, 0) == 2000);
	CHECK(model_stream_waits(1000, PREFETCHES * WHOLE / 2) == 3000);
	CHECK(model_stream_waits(1000, 1000 * WHOLE) == 4000);
	CHECK(model_clearing_waits(1000) == 4000);
}

/* Estimated over true, after about as many sweeps as a run of pages is watched for. */
static double estimated_set(int active, __u64 weight, double rate)
{
	const int trials = 40;
	double sum = 0;

	for (int trial = 0; trial < trials; trial++) {
		struct sample sample = { .weight = weight };

		for (int i = 0; i < 32; i++)
			sweep_at_random(&sample, active, rate, 0);
		sum += model_set_pages(&sample.reuse, 2 * MAX_CACHE_PAGES);
	}
	return sum / trials / (active * weight);
}

/* At the lowest rate, nearly three quarters of the set have not been touched by then. */
static void recapture_recovers_the_size_of_a_set_at_any_rate(void)
{
	static const double rates[] = { 0.01, 0.05, 0.3, 1, 3, 50 };

	for (size_t i = 0; i < sizeof(rates) / sizeof(*rates); i++) {
		CHECK(near(estimated_set(SAMPLE_PAGES, 32, rates[i]), 1, 0.1));
		CHECK(near(estimated_set(SAMPLE_PAGES / 2, 2048, rates[i]), 1, 0.1));
	}
}

static void a_stream_that_never_returns_to_a_page_is_as_large_as_the_limit(void)
{
	struct reuse reuse = { 0 };

	CHECK(model_set_pages(&reuse, 5000) == 0);
	model_note_reuse(&reuse, &(struct reuse){ .marked = 10, .caught = 1 });
	CHECK(model_set_pages(&reuse, 5000) == 5000);
}

static void the_size_of_a_set_does_not_overflow_in_the_largest_address_space(void)
{
	for (int round = 0; goes_on(round, ROUNDS); round++) {
		__u64 limit = 2 * any(0, MAX_CACHE_PAGES), recaught = any(1, MAX_PAGES);
		__u64 hot = any(0, MAX_PAGES), marked = any(recaught, MAX_PAGES);
		__u64 caught = any(recaught, MAX_PAGES);
		struct reuse reuse = { MEAN_SWEEPS * hot, MEAN_SWEEPS * marked,
				       MEAN_SWEEPS * caught, MEAN_SWEEPS * recaught };
		/* The model takes caught over recaught as 2^20 at most. */
		double exact = fmin(hot + marked * fmin((double)caught / recaught, 1 << 20), limit);

		CHECK(near(model_set_pages(&reuse, limit), exact, exact / WHOLE + 1));
	}
}

static void misses_rise_from_none_at_the_cache_size_to_all_at_twice_that(void)
{
	for (int round = 0; goes_on(round, ROUNDS); round++) {
		__u64 cache = any(1, MAX_CACHE_PAGES);
		__u64 set = round % 2 ? any(cache, 2 * cache) : any(0, MAX_PAGES * MAX_CPUS);
		double exact = fmin(fmax((double)set / cache - 1, 0), 1);

		CHECK(near(model_miss_share(set, cache), exact * WHOLE, 1));
	}
	CHECK(model_miss_share(100, 100) == 0 && model_miss_share(200, 100) == WHOLE);
	CHECK(model_miss_share(0, 0) == WHOLE);
}

static void no_pooled_access_is_lost_or_made(void)
{
	struct supply supply = { 0 };

	for (int round = 0; goes_on(round, 2000); round++) {
		__u64 native = any(MIN_NATIVE_NS, MAX_LATENCY_NS), seen = any(0, 3 * MAX_PAGES);
		__u64 left = supply.accesses + seen, waited = supply.run_ns;

		left -= model_fill(&supply, seen, native, RESERVE_PERIODS);
		CHECK(supply.accesses == left && left <= RESERVE_PERIODS * waited / native);
		for (int threads = any(1, MAX_CPUS); threads && !current_failed; threads--) {
			__u64 run = any(0, MAX_RUN_NS), drawn;

			supply.run_ns += run;
			drawn = model_draw(&supply, run, native);
			CHECK(drawn <= left && drawn * native <= run);
			left -= drawn;
			CHECK(supply.accesses == left);
		}
	}
}

static void a_draw_does_not_overflow_with_every_cpu_at_its_longest_run(void)
{
	for (int round = 0; goes_on(round, ROUNDS); round++) {
		__u64 native = any(MIN_NATIVE_NS, MAX_LATENCY_NS), run = any(1, MAX_RUN_NS);
		__u64 all_runs = run * any(1, MAX_CPUS);
		struct supply supply = { .run_ns = all_runs };
		double exact;

		model_fill(&supply, any(0, 3 * MAX_PAGES), native, RESERVE_PERIODS);
		exact = fmin((double)supply.accesses * run / all_runs, (double)run / native);
		/* Shares have 20 bits, and the least here is 2^-13. */
		CHECK(near(model_draw(&supply, run, native), exact, exact / 128 + 1));
	}
}

static void threads_share_the_supply_by_their_run_time_and_empty_it(void)
{
	struct supply supply = { .run_ns = 10 * MODEL_MS };

	CHECK(model_fill(&supply, 10000, 100, RESERVE_PERIODS) == 0);
	CHECK(near(model_draw(&supply, 1 * MODEL_MS, 100), 1000, 1));
	CHECK(near(model_draw(&supply, 6 * MODEL_MS, 100), 6000, 1));
	CHECK(near(model_draw(&supply, 3 * MODEL_MS, 100), 3000, 2));
	CHECK(supply.accesses == 0);
}

static void a_burst_is_charged_over_later_periods_up_to_the_reserve(void)
{
	const __u64 native = 100, each = MODEL_MS / native;
	struct supply supply = { 0 };

	for (int period = 0; period < 2 * RESERVE_PERIODS; period++) {
		supply.run_ns += MODEL_MS;
		CHECK(model_fill(&supply, period ? 0 : (RESERVE_PERIODS + 3) * each, native,
				 RESERVE_PERIODS) == (period ? 0 : 3 * each));
		CHECK(model_draw(&supply, MODEL_MS, native) ==
		      (period < RESERVE_PERIODS ? each : 0));
	}
}

int main(void)
{
	RUN(a_stream_is_counted_once_however_the_sweeps_cut_it);
	RUN(pages_that_were_filled_before_they_were_watched_are_no_stream);
	RUN(random_access_is_hardly_ever_taken_for_a_stream);
	RUN(returns_recover_the_rate_of_random_access_whatever_the_period);
	RUN(pages_that_stay_in_the_cache_add_nothing);
	RUN(a_page_that_comes_back_at_a_steady_beat_hides_no_misses);
	RUN(a_page_that_is_used_for_a_while_is_one_miss);
	RUN(hot_pages_beyond_the_cache_get_the_least_and_are_reported);
	RUN(the_period_settles_where_over_a_third_of_the_pages_rest);
	RUN(sweeps_are_fewest_with_no_misses_and_most_for_hot_or_new_pages);
	RUN(only_a_high_rate_beyond_the_cache_swamps_the_sample);
	RUN(a_chase_overlaps_nothing_and_updates_fill_the_buffers);
	RUN(overlap_outlasts_a_few_slow_sweeps_but_not_a_change_of_phase);
	RUN(skew_is_the_share_of_touches_that_are_not_at_random);
	RUN(a_stream_waits_twice_a_page_and_up_to_four_times_if_it_is_fast);
	RUN(recapture_recovers_the_size_of_a_set_at_any_rate);
	RUN(a_stream_that_never_returns_to_a_page_is_as_large_as_the_limit);
	RUN(the_size_of_a_set_does_not_overflow_in_the_largest_address_space);
	RUN(misses_rise_from_none_at_the_cache_size_to_all_at_twice_that);
	RUN(no_pooled_access_is_lost_or_made);
	RUN(a_draw_does_not_overflow_with_every_cpu_at_its_longest_run);
	RUN(threads_share_the_supply_by_their_run_time_and_empty_it);
	RUN(a_burst_is_charged_over_later_periods_up_to_the_reserve);
	return finish();
}

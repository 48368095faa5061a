// SPDX-License-Identifier: MIT
/* Seeded properties of the modelled link's arithmetic, and of the pmu sensor's. */
#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "link/link_model.h"

#define ROUNDS 20000
#define QUEUES 64

static unsigned short seed[3] = { 3, 1, 4 };

/* Even over the orders of magnitude, so that both ends are met. */
static __u64 any(double low, double high)
{
	return fmin(exp(log(low + 1) + erand48(seed) * (log(high + 2) - log(low + 1))) - 1, high);
}

static void a_link_carries_its_rate_at_every_speed(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		__u64 rate = any(MIN_LINK_BYTES_PER_S / 1e3, MAX_LINK_BYTES_PER_S / 1e3),
		      ns = any(0, 1e9);

		CHECK(fabsl(link_bytes_in(rate, ns) - (long double)rate * ns / 1e6) < 1.01);
	}
}

static void no_byte_is_lost_or_made_and_each_queue_gets_the_same_or_all_it_holds(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		__u64 before[QUEUES], queues[QUEUES], capacity = any(0, 1e12), spare = capacity;
		unsigned int count = any(1, QUEUES), left = count, waiting = 0;
		__u64 carried = 0, served;

		for (unsigned int i = 0; i < count; i++)
			before[i] = queues[i] = any(1, 1e12);
		served = link_serve(queues, &left, &spare);
		for (unsigned int i = 0; i < count; i++) {
			carried += model_min(before[i], served);
			waiting += before[i] > served;
		}
		CHECK(carried + spare == capacity);
		CHECK(left == waiting);
		/*
		 * The link does not idle while a queue waits, but for what the last round leaves.
		 */
		CHECK(!left || spare <= capacity / 100 + count);
	}
}

static void a_light_user_is_served_whole_beside_a_heavy_one(void)
{
	__u64 queues[] = { 1000000, 100, 1000000 }, capacity = 1000;
	unsigned int count = 3;

	CHECK(link_serve(queues, &count, &capacity) == 450);
	CHECK(count == 2 && capacity == 0);
}

static void the_window_settles_on_a_steady_rate(void)
{
	for (int round = 0; round < 100; round++) {
		__u64 step = any(0.5 * MODEL_MS, 8 * MODEL_MS), amount = any(1e4, 1e10), sum = 0;

		for (int i = 0; i < 5000; i++)
			sum = link_fade(sum, amount, step);
		CHECK(fabs(sum / ((double)amount * LOAD_WINDOW_NS / step) - 1) < 0.01);
		CHECK(link_fade(sum, 0, LOAD_WINDOW_NS) == 0);
	}
}

static void a_stalled_cpu_offers_more_than_it_is_given(void)
{
	CHECK(link_offered(1000, 0) == 1000);
	CHECK(link_offered(1000, LOAD_WINDOW_NS * 3 / 4) == 4000);
	CHECK(link_offered(1ULL << 47, 10 * LOAD_WINDOW_NS) == 1ULL << 53);
}

static void stalls_add_to_the_load_only_of_a_link_that_is_full(void)
{
	CHECK(link_offered_load(68, 92, 68) == 68 && link_offered_load(90, 130, 90) == 90);
	CHECK(link_offered_load(93, 143, 93) == 123);
	CHECK(link_offered_load(100, 400, 95) == 400 && link_offered_load(100, 400, 101) == 400);
	CHECK(link_offered_load(100, 99, 100) == 100);
}

static void latency_follows_the_curve_and_keeps_growing_past_saturation(void)
{
	const struct link_curve curve = { 2, { { 50, 100 }, { 100, 600 } } }, none = { 0 };
	__u64 last = 0;

	CHECK(link_added_ns(&curve, 0, 200) == 0 && link_added_ns(&curve, 25, 200) == 50);
	CHECK(link_added_ns(&curve, 75, 200) == 350 && link_added_ns(&curve, 100, 200) == 600);
	CHECK(link_added_ns(&curve, 300, 200) == 1000);
	CHECK(link_added_ns(&none, 100, 200) == 0 && link_added_ns(&none, 150, 200) == 100);
	for (__u64 load = 1; load < 1ULL << 62; load += 1 + load / 50) {
		__u64 added = link_added_ns(&curve, load, MAX_LATENCY_NS);

		CHECK(added >= last && added <= MAX_LATENCY_NS);
		last = added;
	}
}

static void a_lane_carries_its_rate_and_saves_up_no_more_than_the_allowance(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		__u64 rate = any(MIN_LINK_BYTES_PER_S / 1e3, 1e8), bytes = any(4096, 4e9);
		__u64 start = any(ALLOWANCE_NS, 1e18), now = start, free_at = 0;
		double each_ns = 1e6 * bytes / rate;

		for (int request = 0; request < 100; request++) {
			free_at = link_lane_end(free_at, now, bytes, rate);
			now = free_at > now ? free_at : now;
		}
		CHECK(fabs((double)(free_at + ALLOWANCE_NS - start) - 100 * each_ns) <= 100);
	}
}

static void the_pool_gets_what_is_left_and_at_least_an_equal_share(void)
{
	CHECK(link_pool_share(1000, 0, 0) == 1000);
	CHECK(link_pool_share(1000, 300, 1) == 700);
	CHECK(link_pool_share(1000, 1000, 3) == 250);
	CHECK(link_pool_share(1000, 5000, 8191) == 1);
	CHECK(link_pool_share(0, 0, 0) == 0 && link_pool_share(0, 9, 9) == 0);
}

static void a_sleep_is_worth_its_cost_and_ends_in_time(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		__u64 wait = any(0, MAX_REQUEST_NS), late = any(0, MAX_LATENESS_NS);
		__u64 sleep = model_sleep(wait, late);

		CHECK(!sleep || (sleep >= MIN_SLEEP_NS && sleep + 2 * late <= wait));
	}
	CHECK(model_sleep(MAX_REQUEST_NS, MAX_LATENESS_NS) > 0.9 * MAX_REQUEST_NS);
}

int main(void)
{
	RUN(a_link_carries_its_rate_at_every_speed);
	RUN(no_byte_is_lost_or_made_and_each_queue_gets_the_same_or_all_it_holds);
	RUN(a_light_user_is_served_whole_beside_a_heavy_one);
	RUN(the_window_settles_on_a_steady_rate);
	RUN(a_stalled_cpu_offers_more_than_it_is_given);
	RUN(stalls_add_to_the_load_only_of_a_link_that_is_full);
	RUN(latency_follows_the_curve_and_keeps_growing_past_saturation);
	RUN(a_lane_carries_its_rate_and_saves_up_no_more_than_the_allowance);
	RUN(the_pool_gets_what_is_left_and_at_least_an_equal_share);
	RUN(a_sleep_is_worth_its_cost_and_ends_in_time);
	return finish();
}

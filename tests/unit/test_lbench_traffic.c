// SPDX-License-Identifier: MIT
#include <sched.h>

#include "check.h"
#include "lbench/pace.h"
#include "lbench/traffic.h"

#define BLOCKS 101

static _Alignas(64) double elements[BLOCKS * BLOCK_ELEMENTS];

static struct traffic_count run_passes(unsigned int threads, uint64_t passes)
{
	struct array array = { elements, BLOCKS };
	struct traffic_plan plan = {
		.array = &array,
		.kernel = kernel_choose(KERNEL_AUTO),
		.loop = LOOP_AUTO,
		.flops = 1,
		.threads = threads,
		.passes = passes,
	};
	struct traffic *traffic;

	for (size_t i = 0; i < ARRAY_SIZE(elements); i++)
		elements[i] = 0;
	sched_getaffinity(0, sizeof(plan.cpus.words), (cpu_set_t *)plan.cpus.words);
	traffic = traffic_start(&plan);
	traffic_wait(traffic, 0);
	return traffic_stop(traffic);
}

static void each_pass_updates_each_element_once(void)
{
	size_t right = 0;

	/* More than the trial of the loops takes. */
	run_passes(1, 70);
	for (size_t i = 0; i < ARRAY_SIZE(elements); i++)
		right += elements[i] == 70 * KERNEL_ALPHA;
	CHECK(right == ARRAY_SIZE(elements));
}

static void the_bytes_counted_are_16_for_each_update_made(void)
{
	for (unsigned int threads = 1; threads <= 5; threads++) {
		struct traffic_count count = run_passes(threads, 30);
		double updates = 0;

		for (size_t i = 0; i < ARRAY_SIZE(elements); i++)
			updates += elements[i] / KERNEL_ALPHA;
		CHECK(count.bytes == 16 * updates);
		CHECK(count.bytes == ARRAY_SIZE(elements) * 16 * 30);
	}
}

static void blocks_are_due_at_even_steps(void)
{
	struct pace pace;

	pace_init(&pace, BLOCK_TRAFFIC_BYTES * 1000);
	for (uint64_t block = 0; block < 10; block++)
		CHECK(pace_claim(&pace, 0) == block * NS_PER_MS);
}

static void a_short_stall_is_made_up_and_a_long_one_is_not(void)
{
	struct pace pace;

	pace_init(&pace, BLOCK_TRAFFIC_BYTES * 1000);
	CHECK(pace_claim(&pace, 50 * NS_PER_MS) == 0);
	CHECK(pace_claim(&pace, 50 * NS_PER_MS) == NS_PER_MS);
	CHECK(pace_claim(&pace, 10 * NS_PER_S) == 10 * NS_PER_S - PACE_CATCH_UP_NS);
}

static void the_default_array_outgrows_the_caches_and_fits_small_nodes(void)
{
	CHECK(default_array_bytes(0, 64 * GIB) == GIB);
	CHECK(default_array_bytes(48 * MIB, 64 * GIB) == GIB);
	CHECK(default_array_bytes(768 * MIB, 512 * GIB) == 6 * GIB);
	CHECK(default_array_bytes(16 * MIB, 500 * MIB) == 62 * MIB);
}

int main(void)
{
	RUN(each_pass_updates_each_element_once);
	RUN(the_bytes_counted_are_16_for_each_update_made);
	RUN(blocks_are_due_at_even_steps);
	RUN(a_short_stall_is_made_up_and_a_long_one_is_not);
	RUN(the_default_array_outgrows_the_caches_and_fits_small_nodes);
	return finish();
}

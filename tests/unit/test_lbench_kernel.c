// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "lbench/kernel.h"

/* The middle block is updated. The others show a write out of bounds. */
static _Alignas(64) double actual[3 * BLOCK_ELEMENTS], expected[3 * BLOCK_ELEMENTS];

/* Each product is stored, so that no compiler can fuse it with the sum. */
static double one_element(double a, unsigned int flops)
{
	volatile double beta = flops % 2 ? a + KERNEL_ALPHA : KERNEL_BETA;

	for (unsigned int k = 0; k < flops / 2; k++) {
		beta *= a;
		beta += KERNEL_ALPHA;
	}
	return beta;
}

static bool matches_the_formula(const struct kernel *kernel, enum loop loop, unsigned int flops)
{
	/*
	 * All different, and with full mantissas, which a fused multiply-add would round otherwise.
	 */
	for (size_t i = 0; i < ARRAY_SIZE(actual); i++)
		actual[i] = expected[i] = 0.5 + sin(i) / 3;
	for (size_t i = BLOCK_ELEMENTS; i < 2 * BLOCK_ELEMENTS; i++)
		expected[i] = one_element(expected[i], flops);
	kernel->update[loop](actual + BLOCK_ELEMENTS, flops);
	return memcmp((char *)actual, (char *)expected, sizeof(actual)) == 0;
}

static void every_kernel_gives_the_same_bits_as_the_formula(void)
{
	static const unsigned int flops[] = { 1, 2, 3, 4, 5, 8, 33, 128, FLOPS_MAX };

	for (enum kernel_kind kind = KERNEL_AVX512; kind <= KERNEL_BASELINE; kind++) {
		const struct kernel *kernel = kernel_choose(kind);

		printf("# %s\n", kernel ? kernel->name : last_error());
		CHECK(kernel || kind != KERNEL_BASELINE);
		for (size_t i = 0; kernel && i < ARRAY_SIZE(flops); i++)
			for (enum loop loop = 0; loop < LOOPS; loop++)
				CHECK(matches_the_formula(kernel, loop, flops[i]));
	}
}

static void auto_takes_the_widest_kernel_that_runs(void)
{
	const char *widest = __builtin_cpu_supports("avx2") ? "avx2" : "baseline";

	if (__builtin_cpu_supports("avx512f"))
		widest = "avx512";
	CHECK(strcmp(kernel_choose(KERNEL_AUTO)->name, widest) == 0);
}

static void values_stay_normal_over_many_passes(void)
{
	for (unsigned int flops = 1; flops <= FLOPS_MAX; flops++) {
		double a = KERNEL_FIRST_VALUE;

		for (int pass = 0; pass < 50; pass++)
			a = one_element(a, flops);
		CHECK(flops == 1 ? a == KERNEL_FIRST_VALUE + 50 * KERNEL_ALPHA
				 : a > 0.1 && a < 0.3);
	}
}

static void the_trial_finds_the_fastest_loop_though_it_lost_its_cpu(void)
{
	for (enum loop fastest = 0; fastest < LOOPS; fastest++) {
		unsigned int blocks[LOOPS] = { 0 };
		struct loop_trial trial = { 0 };
		enum loop chosen = LOOP_AUTO;

		for (uint64_t drift_ns = 0; chosen == LOOP_AUTO; drift_ns++) {
			enum loop loop = trial_next(&trial);
			bool stalls = ++blocks[loop] % (3 * TURN_BLOCKS) == 0;
			uint64_t ns = loop != fastest ? 20000 : stalls ? NS_PER_S : 19000;

			chosen = trial_add(&trial, ns + drift_ns / 10);
		}
		CHECK(chosen == fastest);
		for (enum loop loop = 0; loop < LOOPS; loop++)
			CHECK(blocks[loop] == TRIAL_ROUNDS * TURN_BLOCKS);
	}
}

int main(void)
{
	RUN(every_kernel_gives_the_same_bits_as_the_formula);
	RUN(auto_takes_the_widest_kernel_that_runs);
	RUN(the_trial_finds_the_fastest_loop_though_it_lost_its_cpu);
	RUN(values_stay_normal_over_many_passes);
	return finish();
}

// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "check.h"
#include "patterns/dgemm.h"

/* Three blocks a side, of which the last is narrower. */
#define ORDER 20
#define BLOCK 8
#define SIDE 3
#define PRODUCT (SIDE * SIDE * SIDE)

typedef double matrix[ORDER][ORDER];

/* On the heap, where the sanitizer sees an access past the end. */
static struct dgemm start(void)
{
	size_t bytes = 3 * sizeof(matrix);
	struct buffer buffer = { calloc(bytes, 1), bytes };
	struct dgemm dgemm;

	dgemm_init(&dgemm, &buffer, BLOCK);
	return dgemm;
}

static void unpack(matrix to, const double *from, bool by_columns)
{
	for (int block = 0; block < SIDE * SIDE; block++) {
		int top = (by_columns ? block % SIDE : block / SIDE) * BLOCK;
		int left = (by_columns ? block / SIDE : block % SIDE) * BLOCK;

		for (int i = top; i < MIN(top + BLOCK, ORDER); i++)
			for (int j = left; j < MIN(left + BLOCK, ORDER); j++)
				to[i][j] = *from++;
	}
}

/* The textbook's three loops, with each term as often as the steps reach it. Returns the flops. */
static double multiply_plainly(matrix c, matrix a, matrix b, int steps)
{
	double flops = 0;

	for (int i = 0; i < ORDER; i++) {
		for (int j = 0; j < ORDER; j++) {
			for (int k = 0; k < ORDER; k++) {
				int step = (i / BLOCK * SIDE + j / BLOCK) * SIDE + k / BLOCK;

				for (; step < steps; step += PRODUCT, flops += 2)
					c[i][j] += a[i][k] * b[k][j];
			}
		}
	}
	return flops;
}

static bool passes(const struct dgemm *dgemm)
{
	uint64_t checksum;

	return dgemm_check(dgemm, &checksum) == 0;
}

static void any_steps_on_any_threads_give_the_textbook_product_and_its_flops(void)
{
	static const int threads[] = { 1, 2, 4, SIDE * SIDE + 1 };

	for (int steps = 1; steps <= 2 * PRODUCT + 1; steps++) {
		struct dgemm dgemm = start();
		matrix a, b, c, expected;
		int wrong = 0;

		unpack(a, dgemm.a, false);
		unpack(b, dgemm.b, true);
		unpack(expected, dgemm.c, false);
		CHECK(dgemm_run(&dgemm, steps, threads[steps % 4]) == 0);
		CHECK(dgemm_flops(&dgemm) == multiply_plainly(expected, a, b, steps));
		unpack(c, dgemm.c, false);
		for (int i = 0; i < ORDER; i++)
			for (int j = 0; j < ORDER; j++)
				wrong += c[i][j] != expected[i][j];
		CHECK(!wrong);
		CHECK(passes(&dgemm));
		free(dgemm.a);
	}
}

static void the_check_finds_any_one_wrong_element(void)
{
	static const double errors[] = { 1, -1, 0.5, 0x1p40, -1e9, 1e300, NAN };
	struct dgemm dgemm = start();

	CHECK(dgemm_run(&dgemm, PRODUCT, 1) == 0);
	for (int i = 0; i < ORDER * ORDER; i++) {
		double right = dgemm.c[i];

		dgemm.c[i] += errors[i % 7];
		CHECK(!passes(&dgemm));
		dgemm.c[i] = right;
	}
	CHECK(passes(&dgemm));
	free(dgemm.a);
}

static void the_check_finds_errors_that_cancel_in_a_plain_sum(void)
{
	struct dgemm dgemm = start();

	CHECK(dgemm_run(&dgemm, PRODUCT, 1) == 0);
	dgemm.c[0]++;
	dgemm.c[1]--;
	CHECK(!passes(&dgemm));
	free(dgemm.a);
}

static void the_check_finds_a_step_that_was_left_out(void)
{
	for (int steps = 1; steps <= PRODUCT + 1; steps++) {
		struct dgemm dgemm = start();

		CHECK(dgemm_run(&dgemm, steps, 1) == 0);
		dgemm.steps = steps + 1;
		CHECK(!passes(&dgemm));
		free(dgemm.a);
	}
}

static void the_check_finds_an_input_that_memory_lost(void)
{
	for (int in_b = 0; in_b <= 1; in_b++) {
		struct dgemm dgemm = start();

		(in_b ? dgemm.b : dgemm.a)[5] = 0;
		CHECK(dgemm_run(&dgemm, 1, 1) == 0);
		CHECK(!passes(&dgemm));
		free(dgemm.a);
	}
}

static void the_check_reads_only_the_rows_of_c_that_were_reached(void)
{
	struct dgemm dgemm = start();

	CHECK(dgemm_run(&dgemm, SIDE * SIDE, 1) == 0);
	memset(dgemm.a, 0, 2 * sizeof(matrix));
	memset(dgemm.c + BLOCK * ORDER, 0, (ORDER - BLOCK) * ORDER * sizeof(double));
	CHECK(passes(&dgemm));
	free(dgemm.a);
}

int main(void)
{
	RUN(any_steps_on_any_threads_give_the_textbook_product_and_its_flops);
	RUN(the_check_finds_any_one_wrong_element);
	RUN(the_check_finds_errors_that_cancel_in_a_plain_sum);
	RUN(the_check_finds_a_step_that_was_left_out);
	RUN(the_check_finds_an_input_that_memory_lost);
	RUN(the_check_reads_only_the_rows_of_c_that_were_reached);
	return finish();
}

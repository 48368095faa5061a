// SPDX-License-Identifier: MIT
#include "patterns/dgemm.h"

#include <math.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/seeded.h"
#include "patterns/team.h"

enum seed {
	SEED_A,
	SEED_B,
	SEED_C,
	SEED_ROW_WEIGHT,
	SEED_COLUMN_WEIGHT
};

struct range {
	size_t start, end;
};

/* The terms A[row][inner] * B[inner][column] over three ranges, each added so many times. */
struct box {
	struct range rows, columns, inner;
	uint64_t times;
};

#define BOXES 4

/* 1 to 8: sums of whole numbers are exact in any order, and no page is all zeros. */
static uint64_t element(enum seed matrix, size_t row, size_t column)
{
	return 1 + (seeded(matrix, row << 32 | column) >> 61);
}

/* The rows, or the columns, of block number @index. */
static struct range span(const struct dgemm *dgemm, size_t index)
{
	return (struct range){ index * dgemm->block,
			       MIN((index + 1) * dgemm->block, dgemm->order) };
}

static size_t length(struct range range)
{
	return range.end - range.start;
}

/* Where a block starts. @panel is its rows in A and C, and its columns in B. */
static size_t offset(const struct dgemm *dgemm, struct range panel, struct range along)
{
	return panel.start * dgemm->order + along.start * length(panel);
}

static void fill_block(double *to, enum seed matrix, struct range rows, struct range columns)
{
	/* A look-up, since an emulator converts to floating point slowly. */
	static const double as_double[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8 };

	for (size_t row = rows.start; row < rows.end; row++)
		for (size_t column = columns.start; column < columns.end; column++)
			*to++ = as_double[element(matrix, row, column)];
}

static void fill(const struct dgemm *dgemm, double *to, enum seed matrix)
{
	for (size_t i = 0; i < dgemm->blocks_per_side; i++) {
		for (size_t j = 0; j < dgemm->blocks_per_side; j++) {
			struct range panel = span(dgemm, i), along = span(dgemm, j);
			double *block = to + offset(dgemm, panel, along);

			if (matrix == SEED_B)
				fill_block(block, matrix, along, panel);
			else
				fill_block(block, matrix, panel, along);
		}
	}
}

void dgemm_init(struct dgemm *dgemm, const struct buffer *buffer, size_t block)
{
	size_t elements = buffer->bytes / 3 / sizeof(double);
	size_t order = (size_t)sqrt(elements) / DGEMM_UNIT * DGEMM_UNIT;
	double *a = (double *)buffer->base;

	*dgemm = (struct dgemm){
		.a = a,
		.b = a + order * order,
		.c = a + 2 * order * order,
		.order = order,
		.block = MIN(block, order),
		.blocks_per_side = howmany(order, block),
	};
	fill(dgemm, dgemm->a, SEED_A);
	fill(dgemm, dgemm->b, SEED_B);
	fill(dgemm, dgemm->c, SEED_C);
}

uint64_t dgemm_steps_per_product(const struct dgemm *dgemm)
{
	return dgemm->blocks_per_side * dgemm->blocks_per_side * dgemm->blocks_per_side;
}

/* Unrolled in full, so that at -O2 the sums stay in vector registers. */
static void multiply_unit(double *restrict c, const double *a, const double *b, size_t columns,
			  size_t inner)
{
	double sum[DGEMM_UNIT][DGEMM_UNIT] = { 0 };

	for (size_t k = 0; k < inner; k++) {
#pragma GCC unroll 4
		for (size_t i = 0; i < DGEMM_UNIT; i++) {
#pragma GCC unroll 4
			for (size_t j = 0; j < DGEMM_UNIT; j++)
				sum[i][j] += a[i * inner + k] * b[k * columns + j];
		}
	}
	for (size_t i = 0; i < DGEMM_UNIT; i++)
		for (size_t j = 0; j < DGEMM_UNIT; j++)
			c[i * columns + j] += sum[i][j];
}

static struct box blocks_of_step(const struct dgemm *dgemm, uint64_t step)
{
	uint64_t side = dgemm->blocks_per_side;

	return (struct box){ span(dgemm, step / side / side % side),
			     span(dgemm, step / side % side), span(dgemm, step % side), 1 };
}

static void multiply_blocks(const struct dgemm *dgemm, struct box box)
{
	struct range rows = box.rows, columns = box.columns, inner = box.inner;
	const double *a = dgemm->a + offset(dgemm, rows, inner);
	const double *b = dgemm->b + offset(dgemm, columns, inner);
	double *c = dgemm->c + offset(dgemm, rows, columns);
	size_t width = length(columns), depth = length(inner);

	for (size_t i = 0; i < length(rows); i += DGEMM_UNIT)
		for (size_t j = 0; j < width; j += DGEMM_UNIT)
			multiply_unit(c + i * width + j, a + i * depth, b + j, width, depth);
}

/* A block of C belongs to the same thread in every product, so no thread waits for another. */
static void multiply_share(void *shared, size_t thread)
{
	const struct dgemm *dgemm = shared;
	uint64_t side = dgemm->blocks_per_side, per_product = dgemm_steps_per_product(dgemm);

	for (uint64_t done = 0; done < dgemm->steps; done += per_product) {
		uint64_t steps = MIN(dgemm->steps - done, per_product);

		for (uint64_t first = thread * side; first < steps; first += dgemm->threads * side)
			for (uint64_t step = first; step < MIN(first + side, steps); step++)
				multiply_blocks(dgemm, blocks_of_step(dgemm, step));
	}
}

int dgemm_run(struct dgemm *dgemm, uint64_t steps, size_t threads)
{
	dgemm->steps = steps;
	dgemm->threads = threads;
	return team_run(threads, multiply_share, dgemm);
}

/* The steps make whole products, then whole rows of blocks, whole blocks, and part of a block. */
static void work_done(const struct dgemm *dgemm, struct box boxes[BOXES])
{
	struct box next = blocks_of_step(dgemm, dgemm->steps);
	struct range rows = next.rows, columns = next.columns, inner = next.inner;
	struct range all = { 0, dgemm->order };

	boxes[0] = (struct box){ all, all, all, dgemm->steps / dgemm_steps_per_product(dgemm) };
	boxes[1] = (struct box){ { 0, rows.start }, all, all, rows.start > 0 };
	boxes[2] = (struct box){ rows, { 0, columns.start }, all, columns.start > 0 };
	boxes[3] = (struct box){ rows, columns, { 0, inner.start }, inner.start > 0 };
}

double dgemm_flops(const struct dgemm *dgemm)
{
	struct box boxes[BOXES];
	double flops = 0;

	work_done(dgemm, boxes);
	for (const struct box *box = boxes; box < boxes + BOXES; box++)
		flops += 2.0 * box->times * length(box->rows) * length(box->columns) *
			 length(box->inner);
	return flops;
}

/*
 * The check is Freivalds': for vectors of weights u and v, u(AB)v = (uA)(Bv), and the right side
 * takes quadratic time. It works modulo 2^64, where odd weights never hide one wrong element.
 */
static uint64_t weight(enum seed vector, size_t index)
{
	return seeded(vector, index) | 1;
}

static uint64_t weigh_terms(const struct box *box)
{
	uint64_t total = 0;

	for (size_t k = box->inner.start; k < box->inner.end; k++) {
		uint64_t ua = 0, bv = 0;

		for (size_t i = box->rows.start; i < box->rows.end; i++)
			ua += weight(SEED_ROW_WEIGHT, i) * element(SEED_A, i, k);
		for (size_t j = box->columns.start; j < box->columns.end; j++)
			bv += element(SEED_B, k, j) * weight(SEED_COLUMN_WEIGHT, j);
		total += ua * bv;
	}
	return total * box->times;
}

/* Adds to @total the weight of what a block of C has gained. */
static int weigh_gain(const struct dgemm *dgemm, struct range rows, struct range columns,
		      uint64_t *total)
{
	const double *c = dgemm->c + offset(dgemm, rows, columns);

	for (size_t i = rows.start; i < rows.end; i++) {
		uint64_t cv = 0;

		for (size_t j = columns.start; j < columns.end; j++, c++) {
			if (!(*c >= 1 && *c < 0x1p53) || *c != (double)(int64_t)*c)
				return fail("C[%zu][%zu] is %.17g", i, j, *c);
			cv += ((int64_t)*c - element(SEED_C, i, j)) * weight(SEED_COLUMN_WEIGHT, j);
		}
		*total += weight(SEED_ROW_WEIGHT, i) * cv;
	}
	return 0;
}

int dgemm_check(const struct dgemm *dgemm, uint64_t *checksum)
{
	uint64_t side = dgemm->blocks_per_side, expected = 0;
	uint64_t panels = MIN(side, howmany(dgemm->steps, side * side));
	struct box boxes[BOXES];

	work_done(dgemm, boxes);
	for (const struct box *box = boxes; box < boxes + BOXES; box++)
		if (box->times)
			expected += weigh_terms(box);

	*checksum = 0;
	for (size_t i = 0; i < panels; i++)
		for (size_t j = 0; j < side; j++)
			if (weigh_gain(dgemm, span(dgemm, i), span(dgemm, j), checksum))
				return -1;
	return *checksum == expected ? 0 : fail("C does not hold the product of A and B");
}

/* SPDX-License-Identifier: MIT */
/* C += A * B on square matrices, a block at a time. */
#ifndef TIEREMU_DGEMM_H
#define TIEREMU_DGEMM_H

#include <stdint.h>

#include "patterns/buffer.h"

/* The kernel keeps a square of this side in registers. Orders and blocks are multiples of it. */
#define DGEMM_UNIT 4
#define DGEMM_MAX_BLOCK 512
/* Keeps every element of C below 2^53, and so exact. */
#define DGEMM_MAX_STEPS UINT64_C(100000000000)

/*
 * Each block is contiguous and row-major. A and C are stored by rows of blocks and B by columns
 * of blocks, which is the order of their use. The last block of a row or column may be narrower.
 */
struct dgemm {
	double *a, *b, *c;
	size_t order, block, blocks_per_side;
	size_t threads;
	uint64_t steps;
};

/* Writes the largest matrices that fit in @buffer: A, then B, then C. */
void dgemm_init(struct dgemm *dgemm, const struct buffer *buffer, size_t block);
uint64_t dgemm_steps_per_product(const struct dgemm *dgemm);
/*
 * Call once. A step adds the product of two blocks to a block of C. The steps finish one block
 * of C after another, by rows, and start again after the last.
 */
int dgemm_run(struct dgemm *dgemm, uint64_t steps, size_t threads);
/* Of the steps that were run. */
double dgemm_flops(const struct dgemm *dgemm);
/* Fails unless the rows of C that the steps reached are right. Reads neither A nor B. */
int dgemm_check(const struct dgemm *dgemm, uint64_t *checksum);

#endif

/* SPDX-License-Identifier: MIT */
/* The arithmetic that moves the array, for each width of vector and each loop. */
#ifndef LBENCH_KERNEL_H
#define LBENCH_KERNEL_H

#include "base/units.h"
#include "lbench/loop.h"

/* The unit of work, of pacing and of the array's size. */
#define BLOCK_BYTES (32 * KIB)
#define BLOCK_ELEMENTS (BLOCK_BYTES / sizeof(double))
/* Each element is read, and written back. */
#define BLOCK_TRAFFIC_BYTES (2 * BLOCK_BYTES)

#define FLOPS_MAX 1024

/* With these, no number of passes leads to an infinity, or to a subnormal, which is slow. */
#define KERNEL_ALPHA 0.125
#define KERNEL_BETA 0.5
#define KERNEL_FIRST_VALUE 0.25

/* In the order of KERNEL_CHOICES. */
enum kernel_kind {
	KERNEL_AUTO,
	KERNEL_AVX512,
	KERNEL_AVX2,
	KERNEL_BASELINE
};
#define KERNEL_CHOICES "auto|avx512|avx2|baseline"

struct kernel {
	const char *name;
	/* Updates each element of @block, which starts a cache line, with @flops operations. */
	void (*update[LOOPS])(double *block, unsigned int flops);
};

/* NULL, with the error recorded, if this processor lacks the instructions. */
const struct kernel *kernel_choose(enum kernel_kind kind);

#endif

// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "lbench/kernel.h"

#ifndef __x86_64__
#error "lbench is for x86-64 only"
#endif

/* Vectors that are updated together. At many flops they keep the arithmetic units busy. */
#define CHAINS 8
#define LINE_ELEMENTS (64 / sizeof(double))
#define STREAM_ELEMENTS (BLOCK_ELEMENTS / CHAINS)
#define STREAM_AHEAD_ELEMENTS (16 * LINE_ELEMENTS)
#define AHEAD_ELEMENTS (128 * LINE_ELEMENTS)

/* Unrolled, so that each chain's value stays in a register. */
#define for_each_chain(c) _Pragma("GCC unroll 8") for (size_t(c) = 0; (c) < CHAINS; (c)++)

/* One for writing scales less well. One past the array's end does not fault. */
static inline __attribute__((always_inline)) void prefetch(enum loop loop, const double *block,
							   size_t i, size_t lanes)
{
	size_t ahead = i + STREAM_AHEAD_ELEMENTS;

	if (loop == LOOP_AHEAD) {
#pragma GCC unroll 8
		for (size_t line = 0; line < CHAINS * lanes; line += LINE_ELEMENTS)
			__builtin_prefetch(block + i + line + AHEAD_ELEMENTS, 0, 3);
	}
	if (loop != LOOP_STREAMS || i % LINE_ELEMENTS)
		return;
	/* A stream goes on in the next block. */
	if (ahead >= STREAM_ELEMENTS)
		ahead += BLOCK_ELEMENTS - STREAM_ELEMENTS;
#pragma GCC unroll 8
	for (size_t s = 0; s < CHAINS; s++)
		__builtin_prefetch(block + ahead + s * STREAM_ELEMENTS, 0, 2);
}

/* clang-format off */
/*
 * A call updates one block once, and is made through a pointer, so the compiler cannot fuse two
 * passes into one trip to memory. The chains lie a page apart in streams, and else side by side.
 */
#define DEFINE_LOOP(name, features, lanes, loop)                                                 \
__attribute__((target(features))) static void name(double *block, unsigned int flops)            \
{                                                                                                \
	typedef double vector __attribute__((vector_size((lanes) * sizeof(double)), may_alias)); \
	const bool streams = (loop) == LOOP_STREAMS;                                             \
	const size_t stride = streams ? STREAM_ELEMENTS / (lanes) : 1;                           \
	const size_t step = streams ? (lanes) : CHAINS * (lanes);                                \
                                                                                                 \
	for (size_t i = 0; i < (streams ? STREAM_ELEMENTS : BLOCK_ELEMENTS); i += step) {        \
		vector *a = (vector *)(block + i), beta[CHAINS];                                 \
                                                                                                 \
		prefetch(loop, block, i, lanes);                                                 \
		for_each_chain(c)                                                                \
			beta[c] = flops % 2 ? a[c * stride] + KERNEL_ALPHA                       \
					    : (vector){ 0 } + KERNEL_BETA;                       \
		for (unsigned int k = 0; k < flops / 2; k++)                                     \
			for_each_chain(c)                                                        \
				beta[c] = beta[c] * a[c * stride] + KERNEL_ALPHA;                \
		for_each_chain(c)                                                                \
			a[c * stride] = beta[c];                                                 \
	}                                                                                        \
}

#define DEFINE_KERNEL(name, features, lanes)                \
DEFINE_LOOP(name##_plain, features, lanes, LOOP_PLAIN)      \
DEFINE_LOOP(name##_ahead, features, lanes, LOOP_AHEAD)      \
DEFINE_LOOP(name##_streams, features, lanes, LOOP_STREAMS)  \
static const struct kernel name = {                         \
	#name, { name##_plain, name##_ahead, name##_streams, baseline_ahead } \
}
/* clang-format on */

DEFINE_KERNEL(baseline, "sse2", 2);
DEFINE_KERNEL(avx2, "avx2", 4);
DEFINE_KERNEL(avx512, "avx512f", 8);

static const struct kernel *const kernels[] = {
	[KERNEL_AVX512] = &avx512,
	[KERNEL_AVX2] = &avx2,
	[KERNEL_BASELINE] = &baseline,
};

static bool runs_here(enum kernel_kind kind)
{
	if (kind == KERNEL_AVX512)
		return __builtin_cpu_supports("avx512f");
	if (kind == KERNEL_AVX2)
		return __builtin_cpu_supports("avx2");
	return kind == KERNEL_BASELINE;
}

const struct kernel *kernel_choose(enum kernel_kind kind)
{
	if (kind == KERNEL_AUTO)
		while (!runs_here(kind))
			kind++;
	if (runs_here(kind))
		return kernels[kind];
	record_error("this processor has no %s; use --kernel auto", kernels[kind]->name);
	return NULL;
}

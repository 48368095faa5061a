// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "lbench/kernel.h"

#ifndef __x86_64__
#error "lbench is for x86-64 only"
#endif

/*
 * A core's bandwidth is set by how many misses it has in flight, and its prefetcher follows each
 * page on its own. So the pages of a block are walked side by side, as streams. At many flops
 * they are also the independent chains that keep the arithmetic units busy.
 */
#define STREAMS 8
#define STREAM_ELEMENTS (BLOCK_ELEMENTS / STREAMS)
#define LINE_ELEMENTS (64 / sizeof(double))
#define AHEAD_ELEMENTS (16 * LINE_ELEMENTS)

/* Unrolled, so that each stream's value stays in a register. */
#define for_each_stream(s) _Pragma("GCC unroll 8") for (size_t(s) = 0; (s) < STREAMS; (s)++)

/* Into the second-level cache: a prefetch for writing is a little faster, but scales less well. */
static inline __attribute__((always_inline)) void prefetch_streams(const double *block, size_t i)
{
	size_t ahead = i + AHEAD_ELEMENTS;

	/* A stream goes on in the next block. A prefetch past the array's end does not fault. */
	if (ahead >= STREAM_ELEMENTS)
		ahead += BLOCK_ELEMENTS - STREAM_ELEMENTS;
#pragma GCC unroll 8
	for (size_t s = 0; s < STREAMS; s++)
		__builtin_prefetch(block + ahead + s * STREAM_ELEMENTS, 0, 2);
}

/* clang-format off */
/*
 * A call updates one block once, and is made through a pointer, so the compiler cannot fuse two
 * passes into one trip to memory.
 */
#define DEFINE_KERNEL(name, features, lanes)                                                     \
__attribute__((target(features))) static void name(double *block, unsigned int flops)            \
{                                                                                                \
	typedef double vector __attribute__((vector_size((lanes) * sizeof(double)), may_alias)); \
	const size_t stride = STREAM_ELEMENTS / (lanes);                                         \
                                                                                                 \
	for (size_t i = 0; i < STREAM_ELEMENTS; i += (lanes)) {                                  \
		vector *a = (vector *)(block + i), beta[STREAMS];                                \
                                                                                                 \
		if (i % LINE_ELEMENTS == 0)                                                      \
			prefetch_streams(block, i);                                              \
		for_each_stream(s)                                                               \
			beta[s] = flops % 2 ? a[s * stride] + KERNEL_ALPHA                       \
					    : (vector){ 0 } + KERNEL_BETA;                       \
		for (unsigned int k = 0; k < flops / 2; k++)                                     \
			for_each_stream(s)                                                       \
				beta[s] = beta[s] * a[s * stride] + KERNEL_ALPHA;                \
		for_each_stream(s)                                                               \
			a[s * stride] = beta[s];                                                 \
	}                                                                                        \
}
/* clang-format on */

DEFINE_KERNEL(update_avx512, "avx512f", 8)
DEFINE_KERNEL(update_avx2, "avx2", 4)
DEFINE_KERNEL(update_baseline, "sse2", 2)

static const struct kernel kernels[] = {
	[KERNEL_AVX512] = { "avx512", update_avx512 },
	[KERNEL_AVX2] = { "avx2", update_avx2 },
	[KERNEL_BASELINE] = { "baseline", update_baseline },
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
		return &kernels[kind];
	record_error("this processor has no %s; use --kernel auto", kernels[kind].name);
	return NULL;
}

/* SPDX-License-Identifier: MIT */
/* Random inputs for the tests of the module's arithmetic, up to the largest that it can get. */
#ifndef TIEREMU_MODEL_INPUTS_H
#define TIEREMU_MODEL_INPUTS_H

#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "core/model.h"

#define ROUNDS 100000
#define MAX_CPUS 8192
#define MAX_PAGES (MAX_SIZE_BYTES / 4096)
#define MAX_RUN_NS (8 * MAX_PERIOD_NS)
#define MIN_NATIVE_NS 10

static unsigned short seed[3] = { 1, 2, 3 };

/* From @low to @high: every order of magnitude alike, and each end one time in eight. */
static inline __u64 any(__u64 low, __u64 high)
{
	long dice = nrand48(seed) % 8;
	__u64 above = expm1(erand48(seed) * log1p(high - low));

	return dice == 0 ? low : dice == 1 || above > high - low ? high : low + above;
}

static inline bool near(double value, double expected, double tolerance)
{
	if (fabs(value - expected) <= tolerance)
		return true;
	printf("# %.9g is not within %.3g of %.9g\n", value, tolerance, expected);
	return false;
}

/* Ends at the first failure, which would otherwise repeat for pages. */
static inline bool goes_on(int round, int rounds)
{
	return round < rounds && !current_failed;
}

#endif

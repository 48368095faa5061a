/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_STATISTICS_H
#define TIEREMU_STATISTICS_H

#include <stddef.h>

/* Sorts @values, of which there is at least one. */
double median(double *values, size_t count);

/* A median, and bounds that hold the true one with 95% confidence. */
struct interval {
	double middle;
	double low;
	double high;
};

/*
 * From the order of the samples alone, so that a slice hit by another process does not widen it.
 * Sorts @values. Fewer than six give no such bounds, and get the infinities.
 */
struct interval median_interval(double *values, size_t count);
/*
 * The same for the mean without the highest and the lowest fifth, by Tukey and McLaughlin's t. It
 * takes fewer samples: only one alone gets the infinities.
 */
struct interval trimmed_mean_interval(double *values, size_t count);

#endif

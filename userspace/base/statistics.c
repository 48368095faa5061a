// SPDX-License-Identifier: MIT
#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The chance of exactly @heads in @tosses of a fair coin. */
static double coin_chance(size_t heads, size_t tosses)
{
	return exp(lgamma(tosses + 1) - lgamma(heads + 1) - lgamma(tosses - heads + 1) -
		   tosses * M_LN2);
}

struct interval median_interval(double *values, size_t count)
{
	struct interval interval = { median(values, count), -INFINITY, INFINITY };
	double outside = 0;

	for (size_t rank = 0; rank < count / 2; rank++) {
		outside += 2 * coin_chance(rank, count);
		if (outside > 0.05)
			break;
		interval.low = values[rank];
		interval.high = values[count - 1 - rank];
	}
	return interval;
}

/* The half-width of a 95% interval in standard errors. Past the table, a series is within 0.4%. */
static double t_quantile(size_t freedom)
{
	static const double few[] = { INFINITY, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447 };
	double n = freedom;

	return freedom < sizeof(few) / sizeof(*few) ? few[freedom]
						    : 1.96 + 2.372 / n + 2.823 / (n * n);
}

struct interval trimmed_mean_interval(double *values, size_t count)
{
	size_t cut = count / 5, kept = count - 2 * cut;
	double mean = 0, sum = 0, squares = 0, half = INFINITY;

	qsort(values, count, sizeof(*values), compare_doubles);
	for (size_t i = cut; i < count - cut; i++)
		mean += values[i] / kept;
	/* For the spread, the samples that were cut count as the nearest that was kept. */
	for (size_t i = 0; i < count; i++) {
		double off = fmin(fmax(values[i], values[cut]), values[count - 1 - cut]) - mean;

		sum += off;
		squares += off * off;
	}
	if (kept > 1)
		half = t_quantile(kept - 1) *
		       sqrt(fmax(squares - sum * sum / count, 0) / kept / (kept - 1));
	return (struct interval){ mean, mean - half, mean + half };
}

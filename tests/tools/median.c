// SPDX-License-Identifier: MIT
/* Reads a number a line, and prints their median and the ends of its 95% interval. */
#include <stdio.h>
#include <stdlib.h>

#include "base/statistics.h"

int main(void)
{
	static double values[10000];
	struct interval interval;
	size_t count = 0;

	while (count < 10000 && scanf("%lf", &values[count]) == 1)
		count++;
	if (!count)
		return EXIT_FAILURE;
	interval = median_interval(values, count);
	printf("%.3f %.3f %.3f\n", interval.middle, interval.low, interval.high);
	return EXIT_SUCCESS;
}

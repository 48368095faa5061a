// SPDX-License-Identifier: MIT
/*
 * pokes FIRST SECOND: writes that often to the words at 0x10000000 and 0x10000040, in a steady mix,
 * so that hardware breakpoints on them can stand in for a PMU's events.
 * It prints the CPU seconds that the writes took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "base/units.h"

#define ADDRESS ((void *)0x10000000)

int main(int argc, char **argv)
{
	volatile uint64_t *words = mmap(ADDRESS, 4096, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	uint64_t first, second, done = 0;
	clock_t start = clock();

	if (words == MAP_FAILED || argc != 3 || parse_count(argv[1], 1, UINT32_MAX, &first) ||
	    parse_count(argv[2], 0, UINT32_MAX, &second)) {
		fputs("usage: pokes FIRST SECOND\n", stderr);
		return EXIT_FAILURE;
	}
	for (uint64_t i = 1; i <= first; i++) {
		words[0] = i;
		for (; done < second * i / first; done++)
			words[8] = i;
		for (volatile int pause = 0; pause < 2000; pause++)
			continue;
	}
	printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
	/* Runs on for a few periods, so that the last writes are read. */
	for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
		for (volatile int pause = 0; pause < 100000; pause++)
			continue;
	return EXIT_SUCCESS;
}

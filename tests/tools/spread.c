// SPDX-License-Identifier: MIT
/* spread SIZE: touches 1024 pages spread evenly over a mapping of SIZE, again and again for 3 s. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/units.h"

#define PAGES 1024

int main(int argc, char **argv)
{
	volatile char *base = MAP_FAILED;
	uint64_t bytes = 0;

	if (argc == 2 && !parse_size(argv[1], &bytes))
		base = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (base == MAP_FAILED) {
		fputs("usage: spread SIZE\n", stderr);
		return EXIT_FAILURE;
	}
	for (uint64_t end = now_ns() + 3 * NS_PER_S; now_ns() < end;)
		for (uint64_t page = 0; page < PAGES; page++)
			base[page * (bytes / PAGES)]++;
	return EXIT_SUCCESS;
}

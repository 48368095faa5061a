// SPDX-License-Identifier: MIT
/* For each line of input, takes page faults for a moment, and prints the ns that one took. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/statistics.h"
#include "base/units.h"
#include "patterns/buffer.h"

#define PAGE_BYTES 4096
#define PAGES 512
#define ROUNDS 15

int main(void)
{
	struct buffer buffer;
	char line[16];

	if (buffer_map(&buffer, PAGES * PAGE_BYTES))
		return report_error(EXIT_FAILURE);
	while (fgets(line, sizeof(line), stdin)) {
		double times[ROUNDS];

		for (int round = 0; round < ROUNDS; round++) {
			uint64_t start = now_ns();

			for (size_t at = 0; at < buffer.bytes; at += PAGE_BYTES)
				((volatile char *)buffer.base)[at] = 1;
			times[round] = (double)(now_ns() - start) / PAGES;
			madvise(buffer.base, buffer.bytes, MADV_DONTNEED);
		}
		printf("%.1f\n", median(times, ROUNDS));
		fflush(stdout);
	}
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
/*
 * Reads memory a quarter of a page at a time, in order or at random, in bursts with rests between.
 * Prints the time and the major faults of the reading, by its own clock and its own count.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/buffer.h"

#define PIECE_BYTES 1024

static long major_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_majflt;
}

static void read_piece(const struct buffer *buffer, bool random)
{
	static uint64_t step;
	uint64_t piece = (random ? (uint64_t)lrand48() : step++) % (buffer->bytes / PIECE_BYTES);

	if (((volatile char *)buffer->base)[piece * PIECE_BYTES] != 1)
		abort();
}

int main(int argc, char **argv)
{
	uint64_t size = 32 * MIB, reads = 0, bursts = 0, busy = 0, rest = 0, start;
	bool random = false;
	const struct flag flags[] = {
		FLAG("size", "SIZE", flag_size, &size, "how much (default 32M)"),
		FLAG("random", NULL, flag_switch, &random, "at random"),
		FLAG("reads", "N", flag_count, &reads, "so many pieces", .max = UINT64_MAX),
		FLAG("bursts", "N", flag_count, &bursts, "and so many bursts", .max = UINT64_MAX),
		FLAG("busy", "TIME", flag_time, &busy, "the length of a burst"),
		FLAG("rest", "TIME", flag_time, &rest, "the rest after it"),
		{ 0 },
	};
	struct buffer buffer;
	long faults;

	if (parse_flags(&(struct usage){ "bursts", "[FLAGS]", "", flags, 0 }, argc, argv) < 0 ||
	    buffer_map(&buffer, size))
		return report_error(EXIT_USAGE);
	memset(buffer.base, 1, size);
	faults = major_faults();
	start = now_ns();
	while (reads--)
		read_piece(&buffer, random);
	while (bursts--) {
		for (uint64_t end = now_ns() + busy; now_ns() < end;)
			read_piece(&buffer, random);
		sleep_ns(rest);
	}
	printf("{\"wall_s\": %.6f, \"major_faults\": %ld}\n", (now_ns() - start) / 1e9,
	       major_faults() - faults);
	return EXIT_SUCCESS;
}

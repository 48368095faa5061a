// SPDX-License-Identifier: MIT
/* Serves requests of some dependent loads and a reply, and prints their times by its own clock. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/buffer.h"

static int rising(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void serve(const struct buffer *buffer, uint64_t loads, int client)
{
	static uint64_t key = 1;

	while (loads--)
		key = key * 0x9e3779b97f4a7c15 +
		      ((volatile char *)buffer->base)[(key >> 24) % buffer->bytes];
	if (write(client, &key, sizeof(key)) < 0)
		abort();
}

int main(int argc, char **argv)
{
	uint64_t size = 32 * MIB, loads = 20, count = 2000, rest = 0, heavy = 0, sum = 0, *times;
	const struct flag flags[] = {
		FLAG("size", "SIZE", flag_size, &size, "of its data (default 32M)"),
		FLAG("loads", "N", flag_count, &loads, "in a request (default 20)", .max = 1000000),
		FLAG("heavy", "N", flag_count, &heavy, "one in so many has five times those",
		     .max = 1000000),
		FLAG("count", "N", flag_count, &count, "of requests (default 2000)", .min = 1,
		     .max = 100000000),
		FLAG("rest", "TIME", flag_time, &rest, "the sleep after each"),
		{ 0 },
	};
	int client = open("/dev/null", O_WRONLY);
	uint64_t median, tail;
	struct buffer buffer;

	if (parse_flags(&(struct usage){ "requests", "[FLAGS]", "", flags, 0 }, argc, argv) < 0 ||
	    buffer_map(&buffer, size))
		return report_error(EXIT_USAGE);
	memset(buffer.base, 1, size);
	times = allocate(count, sizeof(*times));
	for (uint64_t i = 0; i < count; i++) {
		uint64_t start = now_ns();

		serve(&buffer, heavy && i % heavy == 0 ? 5 * loads : loads, client);
		sum += times[i] = now_ns() - start;
		if (rest)
			sleep_ns(rest);
	}
	qsort(times, count, sizeof(*times), rising);
	median = times[count / 2];
	tail = times[count * 99 / 100];
	printf("{\"mean_us\": %.1f, \"median_us\": %.1f, \"p99_us\": %.1f}\n", sum / 1e3 / count,
	       median / 1e3, tail / 1e3);
	free(times);
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
// NOLINTNEXTLINE(bugprone-suspicious-include): the plugin is in no archive
#include "../server/plugin/caches.c"

#define LINES (16U * PAGE_LINES)

enum source memory_source(int core, uint32_t line)
{
	(void)core, (void)line;
	return SOURCE_FAR;
}

uint64_t memory_read(int socket, uint32_t line, __u64 *counts)
{
	(void)socket, (void)line, (void)counts;
	return 0;
}

uint64_t memory_write_back(int socket, uint32_t line, __u64 *counts)
{
	return memory_read(socket, line, counts);
}

static void three_arrays_are_prefetched_wherever_their_pages_lie(void)
{
	static struct caches caches;

	for (uint32_t apart = LINES; apart <= LINES << 14; apart *= 2) {
		__u64 counts[NR_SIGNALS] = { 0 };

		memset(&caches, 0, sizeof(caches));
		for (uint32_t line = 0; line < LINES; line++)
			for (uint32_t array = 1; array <= 3; array++)
				caches_fetch(&caches, array * apart + line, REQUEST_LOAD, 0,
					     counts);
		/* The first two lines of each page start its stream. */
		CHECK(counts[fill_signal(REQUEST_LOAD, SOURCE_FAR)] == 3 * 2 * LINES / PAGE_LINES);
	}
}

int main(void)
{
	RUN(three_arrays_are_prefetched_wherever_their_pages_lie);
	return finish();
}

// SPDX-License-Identifier: MIT
#include "rmap/preload/large.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/units.h"
#include "rmap/client/core/lost.h"
#include "rmap/client/core/run_stats.h"
#include "rmap/client/regions/lifetime.h"
#include "rmap/client/regions/process.h"

/* A program that probes for the most that it can get fails many times. */
#define COMPLAINTS_MAX 3

size_t large_bytes = SIZE_MAX;

__attribute__((constructor)) static void start(void)
{
	const char *text = secure_getenv(MIN_SIZE_VARIABLE);
	struct run_stats *run_stats = run_stats_map();
	uint64_t bytes;

	if (text && !parse_size(text, &bytes) && bytes) {
		process_keep_settings();
		large_bytes = bytes;
	}
	if (run_stats)
		run_stats->preloads++;
}

void large_complain(size_t bytes)
{
	static atomic_uint complaints;

	if (complaints++ < COMPLAINTS_MAX)
		say("cannot allocate %s: %s", size_text(bytes).s, last_error());
	errno = ENOMEM;
}

struct region *large_region(size_t bytes, size_t alignment)
{
	int error = errno;

	process_prepare();
	GUARDED;
	struct region *region = region_create(bytes, 0, alignment);

	errno = error;
	if (!region)
		large_complain(bytes);
	return region;
}

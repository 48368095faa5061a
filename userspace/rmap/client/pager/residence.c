// SPDX-License-Identifier: MIT
#include "rmap/client/pager/residence.h"

#include <sys/param.h>

#include "rmap/client/core/settings.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/client/pager/ahead.h"
#include "rmap/client/pager/cache.h"
#include "rmap/client/pager/exchange.h"
#include "rmap/client/pager/pager.h"
#include "rmap/client/pager/transfer.h"
#include "rmap/wire/refuse.h"

/* Of any region so far. */
static size_t largest_chunk_bytes;

int residence_allow_chunk(size_t chunk_bytes)
{
	if (settings_check_chunk(chunk_bytes, cache_size()))
		return -1;
	largest_chunk_bytes = MAX(stats->regions ? largest_chunk_bytes : 0, chunk_bytes);
	return 0;
}

static struct run from(struct run run, const struct chunk *chunk)
{
	size_t index = chunk - run.region->chunks;

	return (struct run){ run.region, index, run.first + run.count - index };
}

static struct run only(struct run run, const struct chunk *chunk)
{
	return (struct run){ run.region, chunk - run.region->chunks, 1 };
}

/* For chunks that cannot be evicted. */
static void bring(struct run run, bool zeros_too)
{
	for_each_chunk(chunk, run)
		while (chunk->flags & CHUNK_STORING ||
		       (chunk_is_away(chunk) && (zeros_too || chunk_has_data(run.region, chunk)) &&
			!exchange_bring(from(run, chunk), false, false)))
			pager_help();
	pager_settle(run);
}

static void count_pinned(struct region *region, ssize_t bytes)
{
	region->pinned_bytes += bytes;
	stats->pinned_bytes += bytes;
}

int residence_pin(struct run run, bool for_writing)
{
	size_t bytes = 0, room = cache_size() - BUDGET_MIN_CHUNKS * largest_chunk_bytes;

	if (for_writing && run.region->read_only)
		return refuse(EACCES, "a shared region is read-only; pin it with RMAP_READ");
	for_each_chunk(chunk, run) {
		if (chunk->pins == UINT8_MAX)
			return refuse(EOVERFLOW, "a chunk has %d pins; undo some", UINT8_MAX);
		bytes += chunk->pins ? 0 : chunk_bytes_of(run.region);
		if (bytes > room)
			return refuse(ENOMEM,
				      "only %s more can be pinned; unpin some, or raise the budget",
				      size_text(room).s);
	}
	for_each_chunk(chunk, run)
		chunk->pins++;
	count_pinned(run.region, bytes);
	bring(run, true);
	for_each_chunk(chunk, run)
		if (for_writing && !(chunk->flags & CHUNK_DIRTY))
			exchange_make_writable(only(run, chunk));
	return 0;
}

int residence_unpin(struct run run)
{
	for_each_chunk(chunk, run)
		if (!chunk->pins)
			return refuse(EINVAL, "that range is not all pinned; give what was pinned");
	for_each_chunk(chunk, run)
		if (!--chunk->pins) {
			count_pinned(run.region, -(ssize_t)chunk_bytes_of(run.region));
			cache_admit(only(run, chunk));
		}
	return 0;
}

void residence_bring_all(struct region *region)
{
	bring(run_of_region(region), false);
}

static bool must_store(const struct chunk *chunk)
{
	return chunk->flags & CHUNK_LOCAL && chunk->flags & CHUNK_DIRTY;
}

void residence_flush(struct region *region)
{
	struct run all = run_of_region(region);

	/* So that the pager evicts none of it while this does. */
	region->staying = true;
	ahead_forget(region);
	pager_settle(all);
	cache_forget(all);
	for_each_chunk(chunk, all) {
		struct run run = only(all, chunk);
		size_t end = MIN(stripe_end(region, run.first), all.count);

		if (!must_store(chunk))
			continue;
		while (!transfers_have_lane(0))
			pager_help();
		while (run.first + run.count < end && must_store(chunk + run.count))
			run.count++;
		exchange_evict(run);
	}
	pager_settle(all);
	region->staying = false;
	for_each_chunk(chunk, all)
		if (chunk->flags & CHUNK_LOCAL)
			cache_admit(only(all, chunk));
}

void residence_discard(struct run run)
{
	struct region *region = run.region;

	pager_settle(run);
	cache_forget(run);
	pages_drop(run_start(run), run_bytes(run));
	for_each_chunk(chunk, run) {
		size_t used = chunk->flags & CHUNK_USED ? chunk_bytes_of(region) : 0;
		size_t local = chunk->flags & CHUNK_LOCAL ? used : 0;

		if (!used)
			continue;
		region->used_bytes -= used;
		stats->used_bytes -= used;
		region->local_bytes -= local;
		stats->local_bytes -= local;
		*chunk = (struct chunk){ 0 };
	}
}

// SPDX-License-Identifier: MIT
#include "rmap/client/exchange.h"

#include <string.h>
#include <sys/param.h>

#include "rmap/client/cache.h"
#include "rmap/client/pages.h"
#include "rmap/client/transfer.h"
#include "rmap/client/watchdog.h"

/* Lanes that guesses leave to faults. */
#define SPARE_LANES 4

/* What the last fetch that had to evict needed. Until then nothing is evicted: all may fit. */
static size_t wanted_room;

void exchange_start(void)
{
	wanted_room = 0;
}

bool chunk_is_away(const struct chunk *chunk)
{
	return !(chunk->flags & (CHUNK_LOCAL | CHUNK_FETCHING | CHUNK_STORING));
}

bool chunk_has_data(const struct region *region, const struct chunk *chunk)
{
	return region->opened || chunk->flags & CHUNK_STORED;
}

static bool is_zeros(struct run one)
{
	const char *start = run_start(one);
	bool result;

	pager_is_reading = true;
	result = !start[0] && !memcmp(start, start + 1, run_bytes(one) - 1);
	pager_is_reading = false;
	return result;
}

/* The chunks from the start of @run that agree with the first in @flags. */
static struct run alike(struct run run, uint8_t flags)
{
	const struct chunk *chunks = run.region->chunks + run.first;
	size_t count = 1;

	while (count < run.count && !((chunks[count].flags ^ chunks->flags) & flags))
		count++;
	return (struct run){ run.region, run.first, count };
}

static struct run after(struct run run, struct run head)
{
	return (struct run){ run.region, run.first + head.count, run.count - head.count };
}

void exchange_evict(struct run run)
{
	struct run head = alike(run, CHUNK_DIRTY);

	/* A write that comes after this waits, and is made again once the chunk is back. */
	if (head.count < run.count || run.region->chunks[run.first].flags & CHUNK_DIRTY)
		pages_protect(run_start(run), run_bytes(run));
	for_each_chunk(chunk, run)
		if ((chunk->flags & (CHUNK_DIRTY | CHUNK_STORED)) == CHUNK_DIRTY &&
		    is_zeros((struct run){ run.region, chunk - run.region->chunks, 1 }))
			chunk->flags &= ~CHUNK_DIRTY;
	for (; run.count; run = after(run, head)) {
		head = alike(run, CHUNK_DIRTY);
		if (run.region->chunks[head.first].flags & CHUNK_DIRTY) {
			transfer_store(head);
		} else {
			pages_drop(run_start(head), run_bytes(head));
			cache_evicted(head);
		}
	}
}

static bool make_room(size_t bytes)
{
	struct run victims;

	while (cache_room() < bytes && transfers_have_lane(0) && (victims = cache_choose()).count)
		exchange_evict(victims);
	return cache_room() >= bytes;
}

void exchange_keep_room(void)
{
	if (transfers_fetching_bytes())
		make_room(wanted_room);
}

size_t exchange_bring(struct run run, bool for_writing, bool is_ahead)
{
	struct region *region = run.region;
	bool has_data = chunk_has_data(region, &region->chunks[run.first]);
	size_t most = MAX(cache_size() / 16 >> region->chunk_shift, 1);
	size_t fetching = transfers_fetching_bytes();

	run.count = MIN(MIN(run.count, most), stripe_end(region, run.first) - run.first);
	run = alike(run, CHUNK_LOCAL | CHUNK_FETCHING | CHUNK_STORING | CHUNK_STORED);
	/* Or a chunk could be evicted for the next ones before its thread had run. */
	if (has_data && fetching && fetching + run_bytes(run) > cache_size() / 4)
		return 0;
	if (has_data && !transfers_have_lane(is_ahead ? SPARE_LANES : 0))
		return 0;
	if (cache_room() < run_bytes(run))
		wanted_room = run_bytes(run);
	else if (cache_room() > 2 * (wanted_room + PIECE_BYTES))
		wanted_room = 0;
	if (!make_room(run_bytes(run)))
		return 0;
	cache_take(run);
	if (has_data) {
		transfer_fetch(run, for_writing && !is_ahead, is_ahead);
		return run.count;
	}
	for_each_chunk(chunk, run)
		chunk->flags |= CHUNK_LOCAL | (for_writing ? CHUNK_DIRTY : 0);
	pages_install(run_start(run), run_bytes(run), NULL, for_writing, true);
	cache_admit(run);
	return run.count;
}

void exchange_make_writable(struct run one)
{
	one.region->chunks[one.first].flags |= CHUNK_DIRTY;
	pages_unprotect(run_start(one), run_bytes(one));
}

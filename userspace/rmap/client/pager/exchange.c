// SPDX-License-Identifier: MIT
#include "rmap/client/pager/exchange.h"

#include <string.h>
#include <sys/param.h>

#include "rmap/client/core/lost.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/client/kernel/taking.h"
#include "rmap/client/pager/cache.h"
#include "rmap/client/pager/transfer.h"

/* Lanes that guesses leave to faults. */
#define SPARE_LANES 4

/* The held chunks that one call tries, before the pager turns to its other work. */
#define REFUSALS_MAX 16
#define DRAIN_EVERY_NS (100 * NS_PER_MS)

static struct {
	/* What the last fetch that had to evict needed. Until then nothing is: all may fit. */
	size_t wanted_room;
	uint64_t patience_ns, choked_ns, refused_at_ns, drained_at_ns;
} self;

void exchange_start(uint64_t patience_ns)
{
	self = (typeof(self)){ .patience_ns = patience_ns };
}

bool chunk_is_away(const struct chunk *chunk)
{
	return !(chunk->flags & (CHUNK_LOCAL | CHUNK_FETCHING | CHUNK_STORING));
}

bool chunk_has_data(const struct region *region, const struct chunk *chunk)
{
	return region->opened || chunk->flags & CHUNK_STORED;
}

static bool is_zeros(const char *data, size_t bytes)
{
	return !data[0] && !memcmp(data, data + 1, bytes - 1);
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

/* For dirty chunks that have been taken. */
static void send_away(struct run run, const char *data)
{
	struct chunk *chunks = run.region->chunks + run.first;
	size_t bytes = chunk_bytes_of(run.region);

	for (size_t i = 0; i < run.count; i++)
		if (!(chunks[i].flags & CHUNK_STORED) && is_zeros(data + i * bytes, bytes))
			chunks[i].flags &= ~CHUNK_DIRTY;
	for (struct run head; run.count; data += run_bytes(head), run = after(run, head)) {
		head = alike(run, CHUNK_DIRTY);
		if (run.region->chunks[head.first].flags & CHUNK_DIRTY)
			transfer_store(head, data);
	}
}

bool exchange_evict(struct run run)
{
	bool all_went = true;
	const char *data;

	taking_begin();
	for (struct run head; run.count; run = after(run, head)) {
		head = alike(run, CHUNK_DIRTY);
		if (!take_pages(head, &data)) {
			cache_hold(head);
			all_went = false;
			continue;
		}
		if (run.region->chunks[head.first].flags & CHUNK_DIRTY)
			send_away(head, data);
		cache_evicted(head);
	}
	return all_went;
}

/* I/O that is under way ends, and is worth the wait. A registration may never. */
static void bear_choking(void)
{
	uint64_t now = now_ns();

	/* In small steps, so that time in which nobody waited, or all were suspended, counts
	 * little. */
	self.choked_ns += MIN(now - self.refused_at_ns, 20 * NS_PER_MS);
	self.refused_at_ns = now;
	if (self.choked_ns > self.patience_ns)
		lose("the kernel or a device has held nearly all of %s of local memory for %s, as for io_uring, RDMA or a GPU; raise --local above what the program registers, or --min-size above those buffers",
		     size_text(cache_size()).s, time_text(self.patience_ns).s);
	if (now - self.drained_at_ns > DRAIN_EVERY_NS) {
		taking_drain();
		self.drained_at_ns = now;
	}
}

static bool make_room(size_t bytes, size_t chunk_bytes)
{
	struct run victims;
	int refusals = 0;

	while (cache_room() < bytes && transfers_have_lane(0) && refusals < REFUSALS_MAX &&
	       (victims = cache_choose(chunk_bytes)).count)
		if (exchange_evict(victims))
			self.choked_ns = 0;
		else
			refusals++;
	if (refusals == REFUSALS_MAX && cache_is_choked(chunk_bytes))
		bear_choking();
	return cache_room() >= bytes;
}

void exchange_keep_room(void)
{
	if (transfers_fetching_bytes())
		make_room(self.wanted_room, PAGE_BYTES);
}

size_t exchange_bring(struct run run, bool for_writing, bool is_ahead)
{
	struct region *region = run.region;
	bool has_data = chunk_has_data(region, &region->chunks[run.first]);
	size_t most = MAX(cache_flow_size() / 16 >> region->chunk_shift, 1);
	size_t fetching = transfers_fetching_bytes();

	run.count = MIN(MIN(run.count, most), stripe_end(region, run.first) - run.first);
	run = alike(run, CHUNK_LOCAL | CHUNK_FETCHING | CHUNK_STORING | CHUNK_STORED);
	/* Or a chunk could be evicted for the next ones before its thread had run. */
	if (has_data && fetching && fetching + run_bytes(run) > cache_flow_size() / 4)
		return 0;
	if (has_data && !transfers_have_lane(is_ahead ? SPARE_LANES : 0))
		return 0;
	if (cache_room() < run_bytes(run))
		self.wanted_room = run_bytes(run);
	else if (cache_room() > 2 * (self.wanted_room + PIECE_BYTES))
		self.wanted_room = 0;
	if (!make_room(run_bytes(run), chunk_bytes_of(region)))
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

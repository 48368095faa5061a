// SPDX-License-Identifier: MIT
#include "rmap/client/pager/cache.h"

#include <sys/param.h>

#include "rmap/client/core/queue.h"

/* The clock's ticks in a budget's worth of evictions. */
#define TICKS 8
/* The evictions from one try of a held chunk to the next. */
#define HELD_TRY_EVERY 64
/* An instruction that needs four at once would not get on with much fewer. */
#define FREE_CHUNKS_MIN 8

struct line_up {
	struct queue queue;
	size_t bytes;
};

static struct {
	size_t budget, tick_bytes;
	struct line_up cold, hot, held;
	unsigned int until_held_try;
} cache;

void cache_start(size_t budget_bytes)
{
	cache = (typeof(cache)){ .budget = budget_bytes, .tick_bytes = budget_bytes / TICKS };
}

size_t cache_size(void)
{
	return cache.budget - stats->pinned_bytes;
}

size_t cache_flow_size(void)
{
	return cache_size() - MIN(cache.held.bytes, cache_size());
}

size_t cache_room(void)
{
	return cache.budget - MIN(stats->local_bytes, cache.budget);
}

void cache_widen(ssize_t bytes)
{
	cache.budget += bytes;
}

static uint16_t clock_now(void)
{
	return stats->evicted_bytes / cache.tick_bytes % UINT16_MAX + 1;
}

static void note_peaks(void)
{
	stats->peak_used_bytes = MAX(stats->peak_used_bytes, stats->used_bytes);
	stats->peak_local_bytes = MAX(stats->peak_local_bytes, stats->local_bytes);
	stats->peak_remote_bytes =
		MAX(stats->peak_remote_bytes, stats->used_bytes - stats->local_bytes);
}

void cache_take(struct run run)
{
	size_t new_bytes = 0;

	for_each_chunk(chunk, run) {
		new_bytes += chunk->flags & CHUNK_USED ? 0 : chunk_bytes_of(run.region);
		chunk->flags |= CHUNK_USED;
	}
	run.region->used_bytes += new_bytes;
	stats->used_bytes += new_bytes;
	run.region->local_bytes += run_bytes(run);
	stats->local_bytes += run_bytes(run);
	note_peaks();
}

static void push(struct line_up *line, struct run one)
{
	queue_push(&line->queue, run_start(one));
	one.region->chunks[one.first].flags |= CHUNK_QUEUED;
	line->bytes += run_bytes(one);
	stats->metadata_bytes += sizeof(char *);
}

static void pop(struct line_up *line, struct run one)
{
	queue_pop(&line->queue);
	one.region->chunks[one.first].flags &= ~CHUNK_QUEUED;
	line->bytes -= run_bytes(one);
	stats->metadata_bytes -= sizeof(char *);
}

void cache_admit(struct run run)
{
	uint16_t now = clock_now();

	for_each_chunk(chunk, run) {
		bool is_hot = chunk->flags & CHUNK_WANTED ||
			      (chunk->left_at && (uint16_t)(now - chunk->left_at) <= TICKS);

		if (!(chunk->flags & CHUNK_QUEUED))
			push(is_hot ? &cache.hot : &cache.cold,
			     (struct run){ run.region, chunk - run.region->chunks, 1 });
		chunk->flags &= ~CHUNK_WANTED;
	}
}

static struct run oldest(const struct line_up *line)
{
	char *address = queue_peek(&line->queue);

	return run_over(table_find(address, 1), address, 1);
}

static bool may_leave(struct run one)
{
	return !one.region->staying && !one.region->chunks[one.first].pins;
}

/* A stream leaves as it came, in runs, which cost one request and one TLB flush each. */
static struct run extend(struct line_up *line, struct run run)
{
	size_t end = stripe_end(run.region, run.first), most = cache_flow_size() / 16;

	for (;;) {
		struct run next = { run.region, run.first + run.count, 1 };

		if (next.first == end || run_bytes(run) >= most ||
		    next.first == run_of_region(run.region).count ||
		    queue_peek(&line->queue) != run_start(next) || !may_leave(next))
			return run;
		pop(line, next);
		run.count++;
	}
}

bool cache_is_choked(size_t chunk_bytes)
{
	return cache.held.bytes && cache_flow_size() < FREE_CHUNKS_MIN * chunk_bytes;
}

static struct line_up *next_line(size_t chunk_bytes)
{
	if (cache_is_choked(chunk_bytes) || (cache.held.bytes && !cache.until_held_try))
		return &cache.held;
	cache.until_held_try -= cache.until_held_try > 0;
	return cache.cold.bytes > cache_flow_size() / 4 || !cache.hot.bytes ? &cache.cold
									    : &cache.hot;
}

struct run cache_choose(size_t chunk_bytes)
{
	for (struct line_up *line; (line = next_line(chunk_bytes))->bytes;) {
		struct run one = oldest(line);

		pop(line, one);
		/* A pinned one is admitted again with its last unpin. */
		if (may_leave(one))
			return line == &cache.held ? one : extend(line, one);
	}
	return (struct run){ 0 };
}

void cache_hold(struct run run)
{
	for (size_t i = 0; i < run.count; i++)
		push(&cache.held, (struct run){ run.region, run.first + i, 1 });
	cache.until_held_try = HELD_TRY_EVERY;
}

void cache_evicted(struct run run)
{
	uint16_t now = clock_now();

	for_each_chunk(chunk, run) {
		chunk->flags &= ~(CHUNK_LOCAL | CHUNK_DIRTY);
		chunk->left_at = now;
	}
	run.region->local_bytes -= run_bytes(run);
	stats->local_bytes -= run_bytes(run);
	stats->evicted_bytes += run_bytes(run);
	note_peaks();
}

static void sift(struct line_up *line, struct run run)
{
	for (size_t left = line->queue.count; left; left--) {
		char *address = queue_peek(&line->queue);

		if (address >= run_start(run) && address < run_start(run) + run_bytes(run))
			pop(line, run_over(run.region, address, 1));
		else
			queue_push(&line->queue, queue_pop(&line->queue));
	}
}

void cache_forget(struct run run)
{
	if (!run.region->local_bytes)
		return;
	sift(&cache.cold, run);
	sift(&cache.hot, run);
	sift(&cache.held, run);
}

void cache_write_off(struct region *region)
{
	cache_forget(run_of_region(region));
	stats->used_bytes -= region->used_bytes;
	stats->local_bytes -= region->local_bytes;
	stats->pinned_bytes -= region->pinned_bytes;
	region->used_bytes = region->local_bytes = region->pinned_bytes = 0;
}

// SPDX-License-Identifier: MIT
#include "rmap/client/pager/ahead.h"

#include <sys/param.h>

#include "base/units.h"
#include "rmap/client/pager/cache.h"
#include "rmap/client/pager/exchange.h"

#define STREAMS 64
#define STREAMS_MIN 4
#define ADVICES 16
#define WINDOW_MAX_BYTES MIB

struct stream {
	struct region *region;
	/* Its last fault, and the first chunk past its window. */
	ssize_t last, end;
	/* 1 or -1; 0 until a second fault has come next to the first. */
	int direction;
	size_t window;
	uint64_t seen_at;
	bool is_write;
	/* What is still to be fetched. */
	struct run wish;
};

static struct {
	struct stream streams[STREAMS];
	struct run advices[ADVICES];
	size_t advised;
	uint64_t faults;
	bool has_work;
} self;

void ahead_start(void)
{
	self = (typeof(self)){ 0 };
}

/*
 * A program that keeps up with the fetches faults within the window. A slower one uses it all up
 * unseen, and faults at its end.
 */
static bool continues(const struct stream *stream, ssize_t index)
{
	ssize_t step = (index - stream->last) * stream->direction;

	if (!stream->direction)
		return index == stream->last + 1 || index == stream->last - 1;
	return step >= 0 && step <= (stream->end - stream->last) * stream->direction;
}

static void widen(struct stream *stream, ssize_t index)
{
	struct region *region = stream->region;
	ssize_t stripe = stripe_end(region, 0), count = run_of_region(region).count, low, high;
	size_t most =
		MIN(cache_flow_size() / 16, MAX(WINDOW_MAX_BYTES, 2 * chunk_bytes_of(region)));

	most = MAX(most >> region->chunk_shift, 1);
	stream->window =
		region->pattern == RMAP_SEQUENTIAL ? most : MIN(2 * stream->window + 1, most);
	low = stream->direction > 0 ? index + 1 : index - (ssize_t)stream->window;
	high = low + stream->window;
	/* Whole stripes make whole requests. */
	if ((ssize_t)stream->window >= 2 * stripe && stream->direction > 0)
		high -= high % stripe;
	else if ((ssize_t)stream->window >= 2 * stripe)
		low += -low & (stripe - 1);
	low = MAX(low, 0);
	high = MIN(high, count);
	stream->end = stream->direction > 0 ? high : low - 1;
	stream->wish = (struct run){ region, low, high - low };
	self.has_work = true;
}

void ahead_note(struct region *region, size_t index, bool is_write)
{
	/* Among few chunks, a random fault would mostly land next to one of many streams. */
	size_t room = MIN(MAX(cache_size() / 16 >> region->chunk_shift, STREAMS_MIN), STREAMS);
	struct stream *stream, *stalest = self.streams, *end = self.streams + room;

	if (region->pattern == RMAP_RANDOM)
		return;
	for (stream = self.streams; stream < end; stream++) {
		if (stream->region == region && continues(stream, index))
			break;
		if (stream->seen_at < stalest->seen_at)
			stalest = stream;
	}
	if (stream == end) {
		stream = stalest;
		*stream =
			(struct stream){ region, .direction = region->pattern == RMAP_SEQUENTIAL };
	} else if (!stream->direction) {
		stream->direction = (ssize_t)index - stream->last;
	}
	stream->last = index;
	stream->is_write = is_write;
	stream->seen_at = ++self.faults;
	if (stream->direction)
		widen(stream, index);
}

void ahead_advise(struct run run)
{
	run.count = MIN(run.count, cache_flow_size() / 2 >> run.region->chunk_shift);
	self.advices[self.advised++ % ADVICES] = run;
	self.has_work = true;
}

void ahead_forget(const struct region *region)
{
	for (int i = 0; i < STREAMS; i++)
		if (self.streams[i].region == region)
			self.streams[i] = (struct stream){ 0 };
	for (int i = 0; i < ADVICES; i++)
		if (self.advices[i].region == region)
			self.advices[i] = (struct run){ 0 };
}

/* Returns whether all of @wish has been started. */
static bool pursue(struct run *wish, bool is_write, bool is_advice)
{
	while (wish->count) {
		struct chunk *chunk = &wish->region->chunks[wish->first];
		size_t count = 1;

		if (chunk_is_away(chunk) && (!is_advice || chunk_has_data(wish->region, chunk))) {
			count = exchange_bring(*wish, is_write, true);
			if (!count)
				return false;
			for (size_t i = 0; is_advice && i < count; i++)
				chunk[i].flags |= CHUNK_WANTED;
		}
		wish->first += count;
		wish->count -= count;
	}
	return true;
}

void ahead_fetch(void)
{
	if (!self.has_work)
		return;
	for (struct stream *stream = self.streams; stream < self.streams + STREAMS; stream++)
		if (!pursue(&stream->wish, stream->is_write, false))
			return;
	for (size_t i = 0; i < ADVICES; i++)
		if (!pursue(&self.advices[(self.advised + i) % ADVICES], false, true))
			return;
	self.has_work = false;
}

// SPDX-License-Identifier: MIT
#include "caches.h"

#include <stdlib.h>
#include <sys/param.h>

#include "memory.h"

/* A hit in L2 takes no time, since a core hides it. */
#define L3_HIT_NS (50UL * CYCLE_NS)

#define PAGE_LINES 64
/* How far a stream is prefetched ahead, and how many lines one access may ask for. */
#define PREFETCH_DISTANCE 20
#define PREFETCH_BURST 4

/* A way holds a line and these. In L2 the mark is "prefetched, not yet used"; in L3, "dirty". */
#define VALID (1U << 31)
#define MARKED (1U << 30)
#define LINE_OF(way) ((way) & ~(VALID | MARKED))

#define SET(cache, ways, line) \
	(&(cache)[(line) % (sizeof(cache) / sizeof(*(cache)) / (ways)) * (ways)])

/* Puts @way first, and returns the one that was at @index. */
static uint32_t put_first(uint32_t *set, int index, uint32_t way)
{
	for (int i = 0; i <= index; i++) {
		uint32_t next = set[i];

		set[i] = way;
		way = next;
	}
	return way;
}

/* On a hit, the line is then the set's first. */
static bool look_up(uint32_t *set, int ways, uint32_t line)
{
	for (int i = 0; i < ways; i++) {
		if ((set[i] & ~MARKED) == (VALID | line)) {
			put_first(set, i, set[i]);
			return true;
		}
	}
	return false;
}

static struct fill fill_l2(struct caches *caches, uint32_t line, enum request request, uint64_t now,
			   __u64 *counts)
{
	uint32_t *l2 = SET(caches->l2, L2_WAYS, line), *l3 = SET(caches->l3, L3_WAYS, line);
	uint32_t mark = request >= PREFETCH_LOAD ? MARKED : 0, victim;
	uint64_t read_ns, write_ns = 0;

	if (put_first(l2, L2_WAYS - 1, VALID | mark | line) & MARKED)
		counts[SIGNAL_useless_prefetches]++;
	if (look_up(l3, L3_WAYS, line)) {
		counts[fill_signal(request, SOURCE_L3)]++;
		return (struct fill){ now + L3_HIT_NS, 2 };
	}
	counts[fill_signal(request, memory_source(caches->core, line))]++;
	read_ns = memory_read(caches->socket, line, counts);
	victim = put_first(l3, L3_WAYS - 1, VALID | line);
	if (victim & MARKED)
		write_ns = memory_write_back(caches->socket, LINE_OF(victim), counts);
	/* The line has no place until the one that it evicts has left. */
	return (struct fill){ now + MAX(read_ns, write_ns), 3 };
}

/* Returns false if too many are under way. */
static bool prefetch(struct caches *caches, uint32_t line, enum request request, uint64_t now,
		     __u64 *counts)
{
	struct prefetch *slot = caches->prefetches;

	if (look_up(SET(caches->l2, L2_WAYS, line), L2_WAYS, line))
		return true;
	while (slot->arrives > now)
		if (++slot == caches->prefetches + PREFETCHES_IN_FLIGHT)
			return false;
	counts[SIGNAL_l2_requests]++;
	*slot = (struct prefetch){ line, fill_l2(caches, line, request, now, counts).arrives };
	return true;
}

/* The page's own, or else the least recently used of its set. */
static struct stream *stream_of(struct caches *caches, uint32_t page)
{
	struct stream *set = SET(caches->streams, STREAM_WAYS, page ^ page / STREAMS), found;
	int way = 0;

	while (way < STREAM_WAYS - 1 && set[way].last / PAGE_LINES != page)
		way++;
	found = set[way];
	for (; way > 0; way--)
		set[way] = set[way - 1];
	*set = found;
	return set;
}

/* Two neighbouring lines in turn start a stream, up or down. It ends with its physical page. */
static void follow_stream(struct caches *caches, uint32_t line, enum request request, uint64_t now,
			  __u64 *counts)
{
	uint32_t page = line / PAGE_LINES;
	struct stream *stream = stream_of(caches, page);
	int step = (int)line - (int)stream->last;
	bool continues = stream->last / PAGE_LINES == page && abs(step) == 1;

	stream->last = line;
	if (!continues)
		return;
	if (step != stream->step || stream->ahead / PAGE_LINES != page ||
	    ((int)stream->ahead - (int)line) * step < 0 ||
	    abs((int)stream->ahead - (int)line) > PREFETCH_DISTANCE)
		stream->ahead = line;
	stream->step = step;
	for (int i = 0; i < PREFETCH_BURST; i++) {
		uint32_t next = stream->ahead + step;

		if (next / PAGE_LINES != page || abs((int)next - (int)line) > PREFETCH_DISTANCE ||
		    !prefetch(caches, next, request, now, counts))
			return;
		stream->ahead = next;
	}
}

static uint64_t prefetch_arrives(const struct caches *caches, uint32_t line)
{
	for (int i = 0; i < PREFETCHES_IN_FLIGHT; i++)
		if (caches->prefetches[i].line == line)
			return caches->prefetches[i].arrives;
	return 0;
}

struct fill caches_fetch(struct caches *caches, uint32_t line, enum request request, uint64_t now,
			 __u64 *counts)
{
	uint32_t *l2 = SET(caches->l2, L2_WAYS, line);
	struct fill fill = { 0, 1 };

	counts[SIGNAL_l2_requests]++;
	if (!look_up(l2, L2_WAYS, line)) {
		fill = fill_l2(caches, line, request, now, counts);
	} else if (l2[0] & MARKED) {
		l2[0] &= ~MARKED;
		fill.arrives = prefetch_arrives(caches, line);
		counts[SIGNAL_late_prefetches] += fill.arrives > now;
	}
	follow_stream(caches, line, request == REQUEST_LOAD ? PREFETCH_LOAD : PREFETCH_STORE, now,
		      counts);
	return fill;
}

void caches_mark_dirty(struct caches *caches, uint32_t line)
{
	uint32_t *l3 = SET(caches->l3, L3_WAYS, line);

	if (look_up(l3, L3_WAYS, line))
		l3[0] |= MARKED;
}

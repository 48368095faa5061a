// SPDX-License-Identifier: MIT
#include <assert.h>

#include "fam/record.h"
#include "fam/scramble.h"
#include "fam/sources.h"

#define BASE (UINT64_C(1) << 40)
#define WORD 8
/* An assumed loop around each access. */
#define INSTRUCTIONS_PER_ACCESS 3

/* Graph500's: 16 edges for a vertex, and each bit of an edge's end is 1 by a chance of 0.24. */
#define DEGREE 16
#define CHANCE_OF_ONE_IN_256 61
#define VERTEX_BYTES (2 * WORD + DEGREE * WORD)

struct maker {
	struct feed feed;
	uint64_t left, draws, seed;
};

static uint64_t draw(struct maker *maker)
{
	return scrambled(maker->draws++, maker->seed);
}

static void put(struct maker *maker, enum record_kind kind, uint64_t offset)
{
	if (!maker->left)
		return;
	maker->left--;
	feed_put(&maker->feed, ACCESS_RECORD(kind, BASE + offset, WORD));
}

/* As STREAM's triad. */
static void stream(struct maker *maker, uint64_t bytes)
{
	uint64_t third = bytes / 3 / WORD * WORD;

	for (uint64_t at = 0; maker->left; at = (at + WORD) % third) {
		put(maker, RECORD_READ, third + at);
		put(maker, RECORD_READ, 2 * third + at);
		put(maker, RECORD_WRITE, at);
	}
}

static uint64_t neighbour(struct maker *maker, uint64_t vertices)
{
	uint64_t vertex = 0, chances = 0;

	for (int bit = 0; vertices >> bit; bit++, chances >>= 8) {
		if (bit % 8 == 0)
			chances = draw(maker);
		vertex |= (uint64_t)((chances & 255) < CHANCE_OF_ONE_IN_256) << bit;
	}
	return vertex % vertices;
}

/* A pass over a Kronecker graph, as in PageRank: each vertex takes in its neighbours' values. */
static void graph(struct maker *maker, uint64_t bytes)
{
	uint64_t vertices = bytes / VERTEX_BYTES, starts = vertices * WORD, edges = 2 * starts;

	assert(vertices);
	for (uint64_t vertex = 0; maker->left; vertex = (vertex + 1) % vertices) {
		put(maker, RECORD_READ, starts + vertex * WORD);
		for (uint64_t edge = vertex * DEGREE; edge < (vertex + 1) * DEGREE; edge++) {
			put(maker, RECORD_READ, edges + edge * WORD);
			put(maker, RECORD_READ, neighbour(maker, vertices) * WORD);
		}
		put(maker, RECORD_WRITE, vertex * WORD);
	}
}

void trace_pattern(struct model *model, const struct pattern_request *request)
{
	struct maker maker = { .feed.model = model,
			       .left = request->accesses,
			       .seed = scrambled(request->seed, 0) };

	feed_put(&maker.feed,
		 NUMBER_RECORD(RECORD_INSTRUCTIONS, INSTRUCTIONS_PER_ACCESS * request->accesses));
	if (request->pattern == FAM_STREAM)
		stream(&maker, request->bytes);
	else if (request->pattern == FAM_GRAPH)
		graph(&maker, request->bytes);
	else
		while (maker.left)
			put(&maker, RECORD_READ, draw(&maker) % (request->bytes / WORD) * WORD);
	feed_flush(&maker.feed);
}

// SPDX-License-Identifier: MIT
#include "patterns/bfs.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/seeded.h"
#include "patterns/heap.h"
#include "patterns/team.h"

#define WORD_BITS 64
/* Degrees differ too much for fixed shares, so a thread takes this much of a level at a time. */
#define CHUNK_WORDS 8

struct level {
	const struct bfs *bfs;
	uint64_t *frontier, *next;
	size_t words, words_taken;
	uint64_t steps;
};

static size_t frontier_words(size_t vertices)
{
	return (vertices + WORD_BITS - 1) / WORD_BITS;
}

static ALLOCATION_SITE uint32_t *new_parents(size_t count)
{
	return heap_checked(malloc(count * sizeof(uint32_t)), "the parents");
}

static ALLOCATION_SITE uint64_t *new_frontiers(size_t words)
{
	return heap_checked(malloc(words * sizeof(uint64_t)), "the frontiers");
}

static ALLOCATION_SITE uint32_t *new_depths(size_t count)
{
	return heap_checked(malloc(count * sizeof(uint32_t)), "the depths");
}

uint64_t bfs_bytes(const struct graph_shape *shape)
{
	uint64_t vertices = UINT64_C(1) << shape->scale;

	return graph_bytes(shape) + 2 * vertices * sizeof(uint32_t) +
	       2 * frontier_words(vertices) * sizeof(uint64_t);
}

static int add_parents(struct bfs *bfs, size_t vertices)
{
	bfs->parents = new_parents(vertices);
	if (!bfs->parents)
		return -1;
	memset(bfs->parents, 0xff, vertices * sizeof(*bfs->parents));
	return 0;
}

static int add_arrays(struct bfs *bfs, const struct graph_shape *shape, bool reordered)
{
	size_t vertices = UINT64_C(1) << shape->scale, words = 2 * frontier_words(vertices);

	if ((reordered && add_parents(bfs, vertices)) || graph_build(&bfs->graph, shape))
		return -1;
	if (reordered)
		graph_free_pairs(&bfs->graph);

	bfs->frontiers = new_frontiers(words);
	bfs->depths = new_depths(vertices);
	if (!bfs->frontiers || !bfs->depths)
		return -1;
	memset(bfs->frontiers, 0, words * sizeof(*bfs->frontiers));
	memset(bfs->depths, 0xff, vertices * sizeof(*bfs->depths));
	return reordered ? 0 : add_parents(bfs, vertices);
}

int bfs_init(struct bfs *bfs, const struct graph_shape *shape, size_t threads, bool reordered)
{
	*bfs = (struct bfs){ .threads = threads, .root_seed = seeded(shape->seed, 2) };
	if (heap_has_room(bfs_bytes(shape)) || add_arrays(bfs, shape, reordered)) {
		bfs_free(bfs);
		return fail("%s; give a smaller --scale or --edge-factor", last_error());
	}
	return 0;
}

void bfs_free(struct bfs *bfs)
{
	graph_free(&bfs->graph);
	free(bfs->parents);
	free(bfs->frontiers);
	free(bfs->depths);
}

/* Returns the degree of @vertex. */
static uint64_t expand_vertex(const struct level *level, uint32_t vertex)
{
	const struct graph *graph = &level->bfs->graph;
	const uint32_t *first = graph->edges + graph->offsets[vertex];
	const uint32_t *end = graph->edges + graph->offsets[vertex + 1];
	uint32_t *parents = level->bfs->parents;

	for (const uint32_t *edge = first; edge < end; edge++) {
		uint32_t to = *edge, unreached = BFS_UNREACHED;

		if (__atomic_load_n(&parents[to], __ATOMIC_RELAXED) == BFS_UNREACHED &&
		    __atomic_compare_exchange_n(&parents[to], &unreached, vertex, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			__atomic_fetch_or(&level->next[to / WORD_BITS],
					  UINT64_C(1) << to % WORD_BITS, __ATOMIC_RELAXED);
	}
	return end - first;
}

/* A bitmap gives the vertices in order, so the parents are all that is read at random. */
static void expand_chunks(void *shared, size_t thread)
{
	struct level *level = shared;
	uint64_t steps = 0;
	size_t first;

	(void)thread;
	while ((first = __atomic_fetch_add(&level->words_taken, CHUNK_WORDS, __ATOMIC_RELAXED)) <
	       level->words) {
		for (size_t i = first; i < first + CHUNK_WORDS && i < level->words; i++) {
			for (uint64_t bits = level->frontier[i]; bits; bits &= bits - 1)
				steps +=
					expand_vertex(level, i * WORD_BITS + __builtin_ctzll(bits));
			level->frontier[i] = 0;
		}
	}
	__atomic_fetch_add(&level->steps, steps, __ATOMIC_RELAXED);
}

/* Most vertices outside the hub's component have no edge, and would make a search of no work. */
static uint32_t next_root(const struct bfs *bfs)
{
	uint32_t vertices = bfs->graph.vertices, root;

	if (!bfs->searches)
		return graph_hub(&bfs->graph);
	root = seeded(bfs->root_seed, bfs->searches) % vertices;
	while (root != bfs->root && bfs->parents[root] == BFS_UNREACHED)
		root = (root + 1) % vertices;
	return root;
}

int bfs_search(struct bfs *bfs)
{
	size_t words = frontier_words(bfs->graph.vertices);
	uint64_t *frontier = bfs->frontiers, *next = frontier + words;
	struct level level;

	bfs->root = next_root(bfs);
	memset(bfs->parents, 0xff, bfs->graph.vertices * sizeof(*bfs->parents));
	bfs->parents[bfs->root] = bfs->root;
	frontier[bfs->root / WORD_BITS] = UINT64_C(1) << bfs->root % WORD_BITS;
	/* Every vertex that is reached has an edge, so only an empty level takes no step. */
	do {
		level = (struct level){
			.bfs = bfs, .frontier = frontier, .next = next, .words = words
		};
		if (team_run(bfs->threads, expand_chunks, &level))
			return -1;
		bfs->steps += level.steps;
		frontier = level.next;
		next = level.frontier;
	} while (level.steps);
	bfs->searches++;
	return 0;
}

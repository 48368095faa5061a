// SPDX-License-Identifier: MIT
#include "patterns/graph.h"

#include <stdlib.h>
#include <string.h>

#include "patterns/heap.h"

static ALLOCATION_SITE struct pair *new_pairs(size_t count)
{
	return heap_checked(malloc(count * sizeof(struct pair)), "the pairs");
}

static ALLOCATION_SITE uint64_t *new_offsets(size_t count)
{
	return heap_checked(malloc(count * sizeof(uint64_t)), "the offsets");
}

static ALLOCATION_SITE uint32_t *new_edges(size_t count)
{
	return heap_checked(malloc(count * sizeof(uint32_t)), "the edges");
}

uint64_t graph_bytes(const struct graph_shape *shape)
{
	uint64_t vertices = UINT64_C(1) << shape->scale, pairs = vertices * shape->edge_factor;

	return pairs * (sizeof(struct pair) + 2 * sizeof(uint32_t)) +
	       (vertices + 1) * sizeof(uint64_t);
}

static void draw_pairs(struct graph *graph, const struct graph_shape *shape, size_t count)
{
	uint64_t digest = 0;
	struct rmat rmat;

	rmat_init(&rmat, shape->scale, shape->seed);
	for (size_t i = 0; i < count; i++) {
		struct pair pair = rmat_edge(&rmat, i);

		graph->pairs[i] = pair;
		digest += graph_term(pair.from, pair.to) + graph_term(pair.to, pair.from);
	}
	graph->digest = digest;
}

/* Each array is cleared first, so that first touch goes from its start to its end. */
static void sort_into_rows(const struct graph *graph, size_t count)
{
	const struct pair *pairs = graph->pairs;
	uint64_t *offsets = graph->offsets;
	uint32_t *edges = graph->edges;

	memset(offsets, 0, (graph->vertices + 1) * sizeof(*offsets));
	memset(edges, 0, 2 * count * sizeof(*edges));
	for (size_t i = 0; i < count; i++) {
		offsets[pairs[i].from]++;
		offsets[pairs[i].to]++;
	}
	for (size_t vertex = 0; vertex < graph->vertices; vertex++)
		offsets[vertex + 1] += offsets[vertex];
	for (size_t i = 0; i < count; i++) {
		struct pair pair = pairs[i];

		edges[--offsets[pair.from]] = pair.to;
		edges[--offsets[pair.to]] = pair.from;
	}
}

int graph_build(struct graph *graph, const struct graph_shape *shape)
{
	size_t count = shape->edge_factor << shape->scale;

	*graph = (struct graph){ .vertices = UINT32_C(1) << shape->scale };
	graph->pairs = new_pairs(count);
	graph->offsets = new_offsets(graph->vertices + 1);
	graph->edges = new_edges(2 * count);
	if (!graph->pairs || !graph->offsets || !graph->edges)
		return -1;
	draw_pairs(graph, shape, count);
	sort_into_rows(graph, count);
	return 0;
}

void graph_free_pairs(struct graph *graph)
{
	free(graph->pairs);
	graph->pairs = NULL;
}

void graph_free(struct graph *graph)
{
	free(graph->pairs);
	free(graph->offsets);
	free(graph->edges);
}

uint32_t graph_hub(const struct graph *graph)
{
	uint64_t highest = 0;
	uint32_t hub = 0;

	for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
		uint64_t degree = graph->offsets[vertex + 1] - graph->offsets[vertex];

		if (degree > highest) {
			highest = degree;
			hub = vertex;
		}
	}
	return hub;
}

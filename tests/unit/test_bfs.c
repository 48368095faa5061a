// SPDX-License-Identifier: MIT
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "patterns/bfs_check.h"

static const struct graph_shape small = { .scale = 8, .edge_factor = 2, .seed = 1 };

static struct bfs searched(struct bfs_findings *findings)
{
	struct bfs bfs;

	*findings = (struct bfs_findings){ 0 };
	CHECK(bfs_init(&bfs, &small, 1, false) == 0);
	CHECK(bfs_search(&bfs) == 0);
	CHECK(bfs_check(&bfs, true, findings) == 0);
	return bfs;
}

static bool fails_with(const struct bfs *bfs, bool full, struct bfs_findings findings,
		       const char *words)
{
	return bfs_check(bfs, full, &findings) && strstr(last_error(), words);
}

/* Relaxes every edge until nothing changes, with no frontier. Returns the edges reached. */
static uint64_t find_distances(const struct graph *graph, uint32_t root, uint32_t *distance)
{
	uint64_t edges = 0;

	memset(distance, 0xff, graph->vertices * sizeof(*distance));
	distance[root] = 0;
	for (bool changed = true; changed;) {
		changed = false;
		edges = 0;
		for (uint32_t v = 0; v < graph->vertices; v++) {
			for (uint64_t i = graph->offsets[v];
			     distance[v] != BFS_UNREACHED && i < graph->offsets[v + 1]; i++) {
				edges++;
				if (distance[graph->edges[i]] > distance[v] + 1) {
					distance[graph->edges[i]] = distance[v] + 1;
					changed = true;
				}
			}
		}
	}
	return edges;
}

static uint64_t checksum_of(const struct graph_shape *shape, size_t threads, bool reordered)
{
	size_t bytes = sizeof(uint32_t) << shape->scale;
	struct bfs_findings findings = { 0 };
	uint32_t *distance = malloc(bytes);
	uint64_t steps = 0;
	struct bfs bfs;

	CHECK(bfs_init(&bfs, shape, threads, reordered) == 0);
	for (int search = 0; search < 4; search++) {
		CHECK(bfs_search(&bfs) == 0);
		CHECK(bfs_check(&bfs, search % 2 == 0, &findings) == 0);
		steps += find_distances(&bfs.graph, bfs.root, distance);
		CHECK(memcmp(bfs.depths, distance, bytes) == 0);
	}
	CHECK(bfs.steps == steps && findings.full_checks == 2);
	bfs_free(&bfs);
	free(distance);
	return findings.checksum;
}

static void either_form_with_any_threads_finds_the_shortest_distances(void)
{
	const struct graph_shape shape = { 12, 4, 1 };
	uint64_t expected = checksum_of(&shape, 1, false);

	for (size_t threads = 1; threads <= 5; threads += 2) {
		CHECK(checksum_of(&shape, threads, false) == expected);
		CHECK(checksum_of(&shape, threads, true) == expected);
	}
	CHECK(checksum_of(&(struct graph_shape){ 12, 4, 2 }, 1, false) != expected);
}

/* Some of these have nothing but loops. */
static void the_smallest_graphs_are_searched_too(void)
{
	for (uint64_t scale = 1; scale <= 7; scale++)
		for (uint64_t seed = 0; seed < 8; seed++)
			checksum_of(&(struct graph_shape){ scale, 1, seed }, 1, seed % 2);
}

/* The sanitizer's malloc_usable_size() is the size that was asked for, and 0 for NULL. */
static void only_the_plain_form_keeps_the_pairs(void)
{
	size_t pairs = sizeof(struct pair) * small.edge_factor << small.scale;

	for (int reordered = 0; reordered <= 1; reordered++) {
		struct bfs bfs;
		size_t held;

		CHECK(bfs_init(&bfs, &small, 1, reordered) == 0);
		held = malloc_usable_size(bfs.graph.pairs) + malloc_usable_size(bfs.graph.offsets) +
		       malloc_usable_size(bfs.graph.edges) + malloc_usable_size(bfs.frontiers) +
		       malloc_usable_size(bfs.depths) + malloc_usable_size(bfs.parents);
		CHECK(held == bfs_bytes(&small) - reordered * pairs);
		bfs_free(&bfs);
	}
}

static bool are_neighbours(const struct graph *graph, uint32_t from, uint32_t to)
{
	for (uint64_t i = graph->offsets[from]; i < graph->offsets[from + 1]; i++)
		if (graph->edges[i] == to)
			return true;
	return false;
}

static void a_full_check_passes_a_changed_parent_only_if_it_is_as_good(void)
{
	enum {
		SCALE = 6,
		VERTICES = 1 << SCALE
	};
	uint32_t distance[VERTICES];
	struct bfs bfs;

	CHECK(bfs_init(&bfs, &(struct graph_shape){ SCALE, 2, 1 }, 1, false) == 0);
	CHECK(bfs_search(&bfs) == 0);
	find_distances(&bfs.graph, bfs.root, distance);
	for (uint32_t vertex = 0; vertex < VERTICES; vertex++) {
		uint32_t right = bfs.parents[vertex];

		/* From BFS_UNREACHED, through every vertex, to one past them. */
		for (int64_t each = -1; each <= VERTICES; each++) {
			struct bfs_findings findings = { 0 };
			uint32_t parent = each;
			bool good =
				parent == right || (are_neighbours(&bfs.graph, vertex, parent) &&
						    distance[parent] + 1 == distance[vertex]);

			bfs.parents[vertex] = parent;
			CHECK((bfs_check(&bfs, true, &findings) == 0) == good);
		}
		bfs.parents[vertex] = right;
	}
	bfs_free(&bfs);
}

static void a_cheap_check_finds_any_lost_or_added_vertex_and_any_cycle(void)
{
	struct bfs_findings findings;
	struct bfs bfs = searched(&findings);

	CHECK(findings.reached > 1 && findings.reached < bfs.graph.vertices);
	for (uint32_t vertex = 0; vertex < bfs.graph.vertices; vertex++) {
		uint32_t right = bfs.parents[vertex];

		bfs.parents[vertex] = right == BFS_UNREACHED ? bfs.root : BFS_UNREACHED;
		CHECK(fails_with(&bfs, false, findings, "vertex"));
		bfs.parents[vertex] = vertex;
		CHECK(vertex == bfs.root ||
		      fails_with(&bfs, false, findings, "do not lead to the root"));
		bfs.parents[vertex] = right;
	}
	CHECK(bfs_check(&bfs, false, &findings) == 0);
	bfs_free(&bfs);
}

static void cheap_checks_take_the_vertices_in_turn(void)
{
	struct bfs_findings findings;
	struct bfs bfs = searched(&findings);
	uint32_t vertex = 0;
	int found = 0;

	while (bfs.depths[vertex] != 2)
		vertex++;
	bfs.parents[vertex] = bfs.root;
	for (bfs.searches = 0; bfs.searches < BFS_CHECK_EVERY; bfs.searches++)
		found += fails_with(&bfs, false, findings, "is not its neighbour");
	CHECK(found == 1);
	bfs_free(&bfs);
}

static void a_full_check_finds_any_one_edge_that_memory_changed(void)
{
	struct bfs_findings findings;
	struct bfs bfs = searched(&findings);

	for (uint64_t i = 0; i < bfs.graph.offsets[bfs.graph.vertices]; i++) {
		/* Now and then to a vertex that does not exist. */
		uint32_t bit = 1U << i % (small.scale + 1);

		bfs.graph.edges[i] ^= bit;
		CHECK(fails_with(&bfs, true, findings, ""));
		bfs.graph.edges[i] ^= bit;
	}
	bfs_free(&bfs);
}

static void a_graph_that_cannot_fit_is_refused_with_its_size(void)
{
	const struct graph_shape largest = { RMAT_MAX_SCALE, GRAPH_MAX_EDGE_FACTOR, 1 };
	struct bfs bfs;

	CHECK(bfs_init(&bfs, &largest, 1, true) == -1);
	CHECK(strstr(last_error(), "need 32.0") && strstr(last_error(), "smaller --scale"));
}

int main(void)
{
	RUN(either_form_with_any_threads_finds_the_shortest_distances);
	RUN(the_smallest_graphs_are_searched_too);
	RUN(only_the_plain_form_keeps_the_pairs);
	RUN(a_full_check_passes_a_changed_parent_only_if_it_is_as_good);
	RUN(a_cheap_check_finds_any_lost_or_added_vertex_and_any_cycle);
	RUN(cheap_checks_take_the_vertices_in_turn);
	RUN(a_full_check_finds_any_one_edge_that_memory_changed);
	RUN(a_graph_that_cannot_fit_is_refused_with_its_size);
	return finish();
}

// SPDX-License-Identifier: MIT
#include "patterns/bfs_check.h"

#include <string.h>

#include "base/error.h"
#include "base/seeded.h"

/* Also of the ancestors that have none yet, so that all the climbs together take linear time. */
static int find_depth(const struct bfs *bfs, uint32_t vertex)
{
	uint32_t vertices = bfs->graph.vertices, *depths = bfs->depths, above = vertex, depth = 0;

	while (depths[above] == BFS_UNREACHED) {
		above = bfs->parents[above];
		if (above >= vertices || ++depth == vertices)
			return fail("the parents of vertex %u do not lead to the root", vertex);
	}
	for (depth += depths[above]; vertex != above; vertex = bfs->parents[vertex])
		depths[vertex] = depth--;
	return 0;
}

static int check_tree(const struct bfs *bfs, struct bfs_findings *found)
{
	uint64_t digest = 0, component = 0, reached = 0;

	if (bfs->parents[bfs->root] != bfs->root)
		return fail("the root, vertex %u, is not its own parent", bfs->root);
	memset(bfs->depths, 0xff, bfs->graph.vertices * sizeof(*bfs->depths));
	bfs->depths[bfs->root] = 0;
	for (uint32_t vertex = 0; vertex < bfs->graph.vertices; vertex++) {
		uint64_t weight = seeded(0, vertex) | 1;

		if (bfs->parents[vertex] == BFS_UNREACHED)
			continue;
		if (find_depth(bfs, vertex))
			return -1;
		reached++;
		component += weight;
		digest += weight * bfs->depths[vertex];
		if (bfs->depths[vertex] > found->greatest_depth)
			found->greatest_depth = bfs->depths[vertex];
	}
	found->reached = reached;
	found->component = component;
	found->checksum = seeded(found->checksum ^ component, digest);
	return 0;
}

static int check_edges(const struct bfs *bfs, uint32_t vertex, uint64_t *digest)
{
	const struct graph *graph = &bfs->graph;
	uint64_t end = graph->offsets[vertex + 1], sum = 0;
	uint32_t parent = bfs->parents[vertex];
	/* In 64 bits, a vertex that was not reached is far from all that were. */
	uint64_t depth = bfs->depths[vertex];
	bool has_parent = vertex == bfs->root || parent == BFS_UNREACHED;

	for (uint64_t i = graph->offsets[vertex]; i < end; i++) {
		uint32_t to = graph->edges[i];

		if (to >= graph->vertices)
			return fail("an edge of vertex %u leads to no vertex", vertex);
		if (bfs->depths[to] - depth + 1 > 2)
			return fail("the edge from vertex %u to %u %s", vertex, to,
				    depth == BFS_UNREACHED || bfs->depths[to] == BFS_UNREACHED
					    ? "was not followed"
					    : "spans more than one level");
		has_parent |= to == parent;
		sum += graph_term(vertex, to);
	}
	*digest += sum;
	return has_parent ? 0 : fail("the parent of vertex %u is not its neighbour", vertex);
}

int bfs_check(const struct bfs *bfs, bool full, struct bfs_findings *findings)
{
	uint32_t stride = full ? 1 : BFS_CHECK_EVERY;
	struct bfs_findings found = *findings;
	uint64_t digest = 0;

	if (check_tree(bfs, &found))
		return -1;
	for (uint32_t vertex = bfs->searches % stride; vertex < bfs->graph.vertices;
	     vertex += stride)
		if (check_edges(bfs, vertex, &digest))
			return -1;
	if (full && digest != bfs->graph.digest)
		return fail("the graph's edges are not those that were drawn");
	if (findings->reached && found.component != findings->component)
		return fail("the search from vertex %u reached other vertices than the first did",
			    bfs->root);
	found.full_checks += full;
	*findings = found;
	return 0;
}

// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "patterns/graph.h"

static struct rmat rmat;

static void scrambling_permutes_the_vertices(void)
{
	for (unsigned int scale = 1; scale <= 14; scale++) {
		uint32_t vertices = 1U << scale, distinct = 0;
		bool *seen = calloc(vertices, sizeof(*seen));

		rmat_init(&rmat, scale, scale);
		for (uint32_t vertex = 0; vertex < vertices; vertex++) {
			distinct += !seen[rmat_scramble(&rmat, vertex)];
			seen[rmat_scramble(&rmat, vertex)] = true;
		}
		CHECK(distinct == vertices);
		free(seen);
	}
}

/* At 18 levels an edge takes two words, and half of its last draw. */
static void every_level_picks_its_quadrant_by_the_chances_of_rmat(void)
{
	enum {
		SCALE = 18,
		DRAWS = 50000
	};
	static const double chance[4] = { 0.57, 0.19, 0.19, 0.05 };
	uint32_t *plain = calloc(1 << SCALE, sizeof(*plain));
	double share[SCALE][4] = { 0 }, both_low[SCALE] = { 0 };

	rmat_init(&rmat, SCALE, 1);
	for (uint32_t vertex = 0; vertex < 1 << SCALE; vertex++)
		plain[rmat_scramble(&rmat, vertex)] = vertex;
	for (int i = 0; i < DRAWS; i++) {
		struct pair pair = rmat_edge(&rmat, i);
		uint32_t row = plain[pair.from], column = plain[pair.to];

		for (int level = 0; level < SCALE; level++) {
			share[level][(row >> level & 1) * 2 + (column >> level & 1)] += 1.0 / DRAWS;
			both_low[level] += !(row & (1U << level | 1)) * 1.0 / DRAWS;
		}
	}
	for (int level = 0; level < SCALE; level++) {
		for (int quadrant = 0; quadrant < 4; quadrant++)
			CHECK(fabs(share[level][quadrant] - chance[quadrant]) < 0.01);
		CHECK(!level || fabs(both_low[level] - 0.76 * 0.76) < 0.01);
	}
	free(plain);
}

static void the_largest_scale_uses_all_its_bits_and_no_more(void)
{
	uint32_t bits = 0;

	rmat_init(&rmat, RMAT_MAX_SCALE, UINT64_MAX);
	for (int i = 0; i < 1000; i++)
		bits |= rmat_edge(&rmat, i).from | rmat_edge(&rmat, i).to;
	CHECK(bits == INT32_MAX);
}

static void the_rows_hold_each_pair_from_both_ends(void)
{
	enum {
		SCALE = 6,
		VERTICES = 1 << SCALE,
		FACTOR = 5
	};
	static const int none[VERTICES][VERTICES];
	static int matrix[VERTICES][VERTICES];
	struct graph graph;

	rmat_init(&rmat, SCALE, 7);
	for (int i = 0; i < FACTOR * VERTICES; i++) {
		struct pair pair = rmat_edge(&rmat, i);

		matrix[pair.from][pair.to]++;
		matrix[pair.to][pair.from]++;
	}
	CHECK(graph_build(&graph, &(struct graph_shape){ SCALE, FACTOR, 7 }) == 0);
	for (int vertex = 0; vertex < VERTICES; vertex++)
		for (uint64_t i = graph.offsets[vertex]; i < graph.offsets[vertex + 1]; i++)
			matrix[vertex][graph.edges[i]]--;
	CHECK(memcmp(matrix, none, sizeof(matrix)) == 0);
	CHECK(graph_hub(&graph) == rmat_scramble(&rmat, 0));
	graph_free(&graph);
}

/* Unscrambled, the first quarter would have 58% of them. */
static void the_edges_are_spread_over_the_vertex_numbers(void)
{
	struct graph graph;

	CHECK(graph_build(&graph, &(struct graph_shape){ 14, 4, 1 }) == 0);
	for (size_t first = 0, quarter = graph.vertices / 4; first < graph.vertices;
	     first += quarter) {
		double edges = graph.offsets[first + quarter] - graph.offsets[first];

		CHECK(fabs(edges / graph.offsets[graph.vertices] - 0.25) < 0.06);
	}
	graph_free(&graph);
}

int main(void)
{
	RUN(scrambling_permutes_the_vertices);
	RUN(every_level_picks_its_quadrant_by_the_chances_of_rmat);
	RUN(the_largest_scale_uses_all_its_bits_and_no_more);
	RUN(the_rows_hold_each_pair_from_both_ends);
	RUN(the_edges_are_spread_over_the_vertex_numbers);
	return finish();
}

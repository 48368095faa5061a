// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "lib/tieremu.h"
#include "patterns/bfs_check.h"
#include "patterns/workload.h"

struct request {
	struct graph_shape shape;
	uint64_t searches, threads;
	bool reordered, check_all, as_json;
};

static void print_result(const struct request *request, const struct bfs_findings *findings,
			 struct timing timing)
{
	const struct graph_shape *shape = &request->shape;
	uint64_t size = bfs_bytes(shape);
	json_object *result;

	if (!request->as_json) {
		printf("%" PRIu64 " edges over %s in %s: %s each, %s a search\n", timing.steps,
		       size_text(size).s, time_text(timing.ns).s,
		       time_text((double)timing.ns / timing.steps).s,
		       time_text((double)timing.ns / request->searches).s);
		return;
	}
	result = workload_json(size, timing);
	json_put_u64(result, "threads", request->threads);
	json_put_bool(result, "reordered", request->reordered);
	json_put_u64(result, "seed", shape->seed);
	json_put_u64(result, "vertices", UINT64_C(1) << shape->scale);
	json_put_u64(result, "edges", 2 * shape->edge_factor << shape->scale);
	json_put_u64(result, "searches", request->searches);
	json_put_u64(result, "full_checks", findings->full_checks);
	json_put_u64(result, "reached", findings->reached);
	json_put_u64(result, "greatest_depth", findings->greatest_depth);
	workload_put_checksum(result, findings->checksum);
	json_print_and_free(result);
}

/* Returns the exit status. */
static int search_and_report(struct bfs *bfs, const struct request *request)
{
	struct bfs_findings findings = { 0 };
	uint64_t ns = 0;

	for (uint64_t search = 1; search <= request->searches; search++) {
		bool full = request->check_all || search == 1 || search == request->searches;
		uint64_t start;
		int failed;

		tieremu_start("search");
		start = now_ns();
		failed = bfs_search(bfs);
		ns += now_ns() - start;
		tieremu_stop();
		if (failed)
			return report_error(EXIT_FAILURE);

		tieremu_start("check");
		failed = bfs_check(bfs, full, &findings);
		tieremu_stop();
		if (failed)
			return workload_wrong_result();
	}
	print_result(request, &findings, (struct timing){ bfs->steps, ns });
	return workload_finish();
}

int main(int argc, char **argv)
{
	struct request request = {
		.shape = { .scale = 20, .edge_factor = 16, .seed = 1 },
		.searches = 64,
		.threads = 1,
	};
	const struct flag flags[] = {
		FLAG("scale", "N", flag_count, &request.shape.scale,
		     "make 2^N vertices (default 20)", .min = 1, .max = RMAT_MAX_SCALE),
		FLAG("edge-factor", "N", flag_count, &request.shape.edge_factor,
		     "draw this many edges for each vertex (default 16)", .min = 1,
		     .max = GRAPH_MAX_EDGE_FACTOR),
		FLAG("searches", "N", flag_count, &request.searches,
		     "search from this many roots (default 64)", .min = 1, .max = UINT32_MAX),
		THREADS_FLAG(&request.threads),
		FLAG("seed", "N", flag_count, &request.shape.seed,
		     "choose the graph and the roots (default 1)", .max = UINT64_MAX),
		FLAG("reordered", NULL, flag_switch, &request.reordered,
		     "allocate the parents first, and free the temporary array"),
		FLAG("check-all", NULL, flag_switch, &request.check_all,
		     "check every edge after every search, not only the first and last"),
		FLAG("json", NULL, flag_switch, &request.as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu-bfs", "[FLAGS]",
		"Searches an R-MAT graph breadth first, and checks the result.", flags, 0
	};
	struct bfs bfs;
	int status;

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	tieremu_start("build");
	status = bfs_init(&bfs, &request.shape, request.threads, request.reordered);
	tieremu_stop();
	if (status)
		return report_error(EXIT_FAILURE);
	status = search_and_report(&bfs, &request);
	bfs_free(&bfs);
	return status;
}

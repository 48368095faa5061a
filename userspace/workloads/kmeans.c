// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "patterns/kmeans.h"
#include "patterns/workload.h"

static void print_result(const struct kmeans *kmeans, uint64_t size, struct timing timing,
			 uint64_t checksum, bool as_json)
{
	double ns_per_step = (double)timing.ns / timing.steps;
	double bytes_per_s = KMEANS_BYTES_PER_POINT * 1e9 / ns_per_step;
	json_object *result, *sizes;

	if (!as_json) {
		printf("%" PRIu64 " points over %s in %s: %s each, %s\n", timing.steps,
		       size_text(size).s, time_text(timing.ns).s, time_text(ns_per_step).s,
		       rate_text(bytes_per_s).s);
		return;
	}
	result = workload_json(size, timing);
	json_put_double(result, "bytes_per_s", bytes_per_s);
	json_put_u64(result, "threads", kmeans->threads);
	json_put_bool(result, "false_sharing", kmeans->false_sharing);
	json_put_u64(result, "points", kmeans->count);
	json_put_u64(result, "iterations", kmeans->iterations);
	sizes = json_put_array(result, "cluster_points");
	for (size_t cluster = 0; cluster < KMEANS_CLUSTERS; cluster++)
		json_object_array_add(sizes, json_object_new_uint64(kmeans->sizes[cluster]));
	workload_put_checksum(result, checksum);
	json_print_and_free(result);
}

int main(int argc, char **argv)
{
	uint64_t size = WORKLOAD_DEFAULT_BYTES, iterations = 10, steps = 0, threads = 1;
	bool as_json = false, false_sharing = false, iterations_given = false;
	const struct flag flags[] = {
		SIZE_FLAG(&size),
		FLAG("iterations", "N", flag_count, &iterations,
		     "pass over the points this many times (default 10)", .min = 1,
		     .max = UINT32_MAX, .given = &iterations_given),
		FLAG("steps", "N", flag_count, &steps, "assign this many points instead", .min = 1,
		     .max = UINT64_MAX),
		THREADS_FLAG(&threads),
		FLAG("false-sharing", NULL, flag_switch, &false_sharing,
		     "pack the threads' counters into the same cache lines"),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = { "tieremu-kmeans", "[FLAGS]",
				     "Sorts points into five clusters, and checks the result.",
				     flags, 0 };
	uint64_t start, checksum;
	struct kmeans kmeans;
	struct buffer buffer;
	struct timing timing;

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	if (size < PATTERN_MIN_BYTES || size > KMEANS_MAX_BYTES || (iterations_given && steps))
		return give_up(EXIT_USAGE,
			       "give a --size from 4K to 256G, and either --steps or --iterations");
	if (buffer_map(&buffer, size) || kmeans_init(&kmeans, &buffer, threads, false_sharing))
		return report_error(EXIT_FAILURE);
	steps = steps ?: iterations * kmeans.count;

	start = now_ns();
	if (kmeans_run(&kmeans, steps))
		return report_error(EXIT_FAILURE);
	timing = (struct timing){ steps, now_ns() - start };

	if (kmeans_check(&kmeans, &checksum))
		return workload_wrong_result();
	print_result(&kmeans, size, timing, checksum, as_json);
	kmeans_free(&kmeans);
	return workload_finish();
}

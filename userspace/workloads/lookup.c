// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "lib/tieremu.h"
#include "patterns/lookup.h"
#include "patterns/workload.h"

/* Long enough that starting the threads does not count. */
#define BATCH_NS (20 * NS_PER_MS)

struct request {
	uint64_t size, duration, steps, threads;
	bool as_json;
};

static void print_result(const struct lookup *lookup, const struct request *request,
			 struct timing timing)
{
	json_object *result;

	if (!request->as_json) {
		printf("%" PRIu64 " look-ups over %s in %s: %s each\n", timing.steps,
		       size_text(request->size).s, time_text(timing.ns).s,
		       time_text((double)timing.ns / timing.steps).s);
		return;
	}
	result = workload_json(request->size, timing);
	json_put_u64(result, "threads", lookup->threads);
	json_put_u64(result, "nuclides", NUCLIDES);
	json_put_u64(result, "grid_points", lookup->points);
	json_put_u64(result, "checked", lookup_samples(lookup));
	workload_put_checksum(result, lookup->checksum);
	json_print_and_free(result);
}

static int run_for(struct lookup *lookup, uint64_t ns)
{
	uint64_t start = now_ns(), batch = 256 * lookup->threads;

	for (uint64_t elapsed = 0; elapsed < ns;) {
		uint64_t before = elapsed;

		if (lookup_run(lookup, batch))
			return -1;
		elapsed = now_ns() - start;
		if (elapsed - before < BATCH_NS && elapsed - before < ns / 16)
			batch *= 2;
	}
	return 0;
}

/* Returns the exit status. */
static int look_up_and_report(struct lookup *lookup, const struct request *request)
{
	struct timing timing;
	uint64_t start;
	int failed;

	tieremu_start("lookup");
	start = now_ns();
	failed = request->steps ? lookup_run(lookup, request->steps)
				: run_for(lookup, request->duration);
	timing = (struct timing){ lookup->steps, now_ns() - start };
	tieremu_stop();
	if (failed)
		return report_error(EXIT_FAILURE);

	tieremu_start("check");
	failed = lookup_check(lookup);
	tieremu_stop();
	if (failed)
		return workload_wrong_result();
	print_result(lookup, request, timing);
	return workload_finish();
}

int main(int argc, char **argv)
{
	struct request request = {
		.size = WORKLOAD_DEFAULT_BYTES,
		.duration = 2 * NS_PER_S,
		.threads = 1,
	};
	bool timed = false;
	const struct flag flags[] = {
		SIZE_FLAG(&request.size),
		FLAG("duration", "TIME", flag_time, &request.duration, "run this long (default 2s)",
		     .given = &timed),
		FLAG("steps", "N", flag_count, &request.steps, "do this many look-ups instead",
		     .min = 1, .max = UINT64_MAX),
		THREADS_FLAG(&request.threads),
		FLAG("json", NULL, flag_switch, &request.as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu-lookup", "[FLAGS]",
		"Looks up cross sections at random energies, and checks the result.", flags, 0
	};
	struct lookup lookup;
	int status;

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	if (request.size < LOOKUP_MIN_BYTES || request.size > LOOKUP_MAX_BYTES ||
	    !request.duration || (timed && request.steps))
		return give_up(
			EXIT_USAGE,
			"give a --size from 64K to 1T, and either --steps or a --duration above 0");
	tieremu_start("build");
	status = lookup_init(&lookup, request.size, request.threads);
	tieremu_stop();
	if (status)
		return report_error(EXIT_FAILURE);
	status = look_up_and_report(&lookup, &request);
	lookup_free(&lookup);
	return status;
}

// SPDX-License-Identifier: MIT
#include "patterns/workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

json_object *workload_json(uint64_t size, struct timing timing)
{
	json_object *result = json_object_new_object();

	json_put_u64(result, "size_bytes", size);
	json_put_u64(result, "steps", timing.steps);
	json_put_double(result, "wall_s", timing.ns / 1e9);
	json_put_double(result, "step_ns", (double)timing.ns / timing.steps);
	return result;
}

void workload_put_checksum(json_object *result, uint64_t checksum)
{
	char text[17];

	snprintf(text, sizeof(text), "%016" PRIx64, checksum);
	json_put_text(result, "checksum", text);
}

int workload_finish(void)
{
	if (fflush(stdout))
		return give_up(EXIT_FAILURE, "cannot write the output: %m");
	return EXIT_SUCCESS;
}

int workload_wrong_result(void)
{
	return give_up(EXIT_FAILURE,
		       "wrong result: %s; check the kernel log for memory or swap errors",
		       last_error());
}

static void print_timing(const struct workload *workload, uint64_t size, struct timing timing,
			 bool as_json)
{
	double ns_per_step = (double)timing.ns / timing.steps;
	double bytes_per_s = workload->bytes_per_step * 1e9 / ns_per_step;
	json_object *result;

	if (!as_json) {
		printf("%" PRIu64 " %ss over %s in %s: %s each, %s\n", timing.steps, workload->step,
		       size_text(size).s, time_text(timing.ns).s, time_text(ns_per_step).s,
		       rate_text(bytes_per_s).s);
		return;
	}
	result = workload_json(size, timing);
	json_put_double(result, "bytes_per_s", bytes_per_s);
	json_print_and_free(result);
}

int workload_main(const struct workload *workload, int argc, char **argv)
{
	uint64_t size = WORKLOAD_DEFAULT_BYTES, duration = 2 * NS_PER_S, steps = 0;
	bool as_json = false, timed = false;
	const struct flag flags[] = {
		SIZE_FLAG(&size),
		FLAG("duration", "TIME", flag_time, &duration, "run this long (default 2s)",
		     .given = &timed),
		FLAG("steps", "N", flag_count, &steps, "do this much work instead", .min = 1,
		     .max = UINT64_MAX),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = { workload->command, "[FLAGS]", workload->about, flags, 0 };
	struct pattern pattern;
	struct buffer buffer;
	struct timing timing;

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	if (size < PATTERN_MIN_BYTES || !duration || (timed && steps))
		return give_up(
			EXIT_USAGE,
			"give a --size of 4K or more, and either --steps or a --duration above 0");
	if (buffer_map(&buffer, size))
		return report_error(EXIT_FAILURE);
	pattern_init(&pattern, workload->kind, &buffer);

	if (steps) {
		uint64_t start = now_ns();

		pattern_step(&pattern, steps);
		timing = (struct timing){ steps, now_ns() - start };
	} else {
		timing = pattern_time(&pattern, duration);
	}
	print_timing(workload, size, timing, as_json);
	return workload_finish();
}

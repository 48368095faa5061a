// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "patterns/dgemm.h"
#include "patterns/workload.h"

static void print_result(const struct dgemm *dgemm, uint64_t size, struct timing timing,
			 uint64_t checksum, bool as_json)
{
	double flops = dgemm_flops(dgemm);
	json_object *result;

	if (!as_json) {
		printf("%" PRIu64 " block products over %s in %s: %s each, %.3g Gflop/s\n",
		       timing.steps, size_text(size).s, time_text(timing.ns).s,
		       time_text((double)timing.ns / timing.steps).s, flops / timing.ns);
		return;
	}
	result = workload_json(size, timing);
	json_put_u64(result, "threads", dgemm->threads);
	json_put_u64(result, "order", dgemm->order);
	json_put_u64(result, "block", dgemm->block);
	json_put_double(result, "flops", flops);
	json_put_double(result, "flops_per_s", flops * 1e9 / timing.ns);
	workload_put_checksum(result, checksum);
	json_print_and_free(result);
}

int main(int argc, char **argv)
{
	uint64_t size = WORKLOAD_DEFAULT_BYTES, steps = 0, block = 64, threads = 1;
	bool as_json = false;
	const struct flag flags[] = {
		SIZE_FLAG(&size),
		FLAG("steps", "N", flag_count, &steps,
		     "multiply this many pairs of blocks (default: one whole product)", .min = 1,
		     .max = DGEMM_MAX_STEPS),
		FLAG("block", "N", flag_count, &block, "the side of a block (default 64)",
		     .min = DGEMM_UNIT, .max = DGEMM_MAX_BLOCK),
		THREADS_FLAG(&threads),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = { "tieremu-dgemm", "[FLAGS]",
				     "Multiplies two matrices by blocks, and checks the product.",
				     flags, 0 };
	uint64_t start, checksum;
	struct buffer buffer;
	struct timing timing;
	struct dgemm dgemm;

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	if (size < PATTERN_MIN_BYTES || block % DGEMM_UNIT)
		return give_up(
			EXIT_USAGE,
			"give a --size of 4K or more, and a --block that is a multiple of %d",
			DGEMM_UNIT);
	if (buffer_map(&buffer, size))
		return report_error(EXIT_FAILURE);
	dgemm_init(&dgemm, &buffer, block);
	steps = steps ?: dgemm_steps_per_product(&dgemm);

	start = now_ns();
	if (dgemm_run(&dgemm, steps, threads))
		return report_error(EXIT_FAILURE);
	timing = (struct timing){ steps, now_ns() - start };

	if (dgemm_check(&dgemm, &checksum))
		return workload_wrong_result();
	print_result(&dgemm, size, timing, checksum, as_json);
	return workload_finish();
}

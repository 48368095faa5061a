/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_WORKLOAD_H
#define TIEREMU_WORKLOAD_H

#include "base/json.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/pattern.h"
#include "patterns/team.h"

#define WORKLOAD_DEFAULT_BYTES (256 * MIB)

#define SIZE_FLAG(size) FLAG("size", "SIZE", flag_size, size, "the memory to use (default 256M)")
#define THREADS_FLAG(threads)                                                                    \
	FLAG("threads", "N", flag_count, threads, "use this many threads (default 1)", .min = 1, \
	     .max = TEAM_MAX_THREADS)

struct workload {
	enum pattern_kind kind;
	const char *command;
	const char *about;
	/* What one step is called: "load". */
	const char *step;
	uint64_t bytes_per_step;
};

/* The whole of a program that runs one pattern and times it. Returns the exit status. */
int workload_main(const struct workload *workload, int argc, char **argv);

/* The keys that every workload has. */
json_object *workload_json(uint64_t size, struct timing timing);
/* As text, since many readers of JSON round a number to 53 bits. */
void workload_put_checksum(json_object *result, uint64_t checksum);

/* These return the exit status: after the result was printed, and after its check failed. */
int workload_finish(void);
int workload_wrong_result(void);

#endif

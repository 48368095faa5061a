/* SPDX-License-Identifier: MIT */
/* The counts of a whole run: from the totals of a perf file, or by running the program. */
#ifndef TIEREMU_OBSERVE_H
#define TIEREMU_OBSERVE_H

#include "config/cpu_file.h"
#include "predict/prediction.h"

/* The events that a prediction takes. */
#define NR_STALL_EVENTS 6
extern const enum pmu_role stall_events[NR_STALL_EVENTS];

/* "skylake-sp", from the path of its file. */
struct path cpu_name_of(const char *file);
/* The shipped CPU file of that name, or a file of the user's. */
int load_constants(const char *name_or_file, struct cpu_file *cpu);

/*
 * @totals is what the Python package made of a perf file. With no @cpu_name, the CPU is the first
 * whose events are all there. Sets all of @seen but its latency, and may add @warnings.
 */
int observe_totals(json_object *totals, const char *cpu_name, struct cpu_file *cpu,
		   struct observation *seen, json_object *warnings);

/* Returns 0, or the status to exit with, and has then said why. */
int observe_command(char **command, struct observation *seen);

#endif

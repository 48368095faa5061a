// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "counters/figure.h"
#include "job/program.h"
#include "predict/observe.h"

static int take_counts(const struct plan *plan, const struct counts *counts,
		       struct observation *seen)
{
	struct traffic traffic = counts_traffic(counts);

	for (int i = 0; i < NR_STALL_EVENTS; i++) {
		enum event_role role = formula_roles[stall_events[i]];
		struct figure count;

		if (!(plan->events->passes[0].roles & 1U << role))
			continue;
		count = counts_get(counts, BUNDLE_MEMORY_STALLS, role, ALL_ROWS);
		if (count.reason)
			return fail("%s. Or the program is too short for the events to take turns",
				    count.reason);
		seen->roles |= 1U << stall_events[i];
		seen->events[stall_events[i]] = count.value;
	}
	if (!(seen->events[PMU_CYCLES] > 0 && seen->cycles_s > 0))
		return fail(
			"the program ended before anything was counted; give it a longer input");
	if (traffic.bytes_reason)
		return 0;
	seen->roles |= PMU_ROLE(LINES);
	seen->events[PMU_LINES] = (traffic.local_bytes + traffic.remote_bytes) / LINE_BYTES;
	seen->other_node_share =
		traffic.remote_bytes / (traffic.local_bytes + traffic.remote_bytes);
	return 0;
}

static int follow(const struct plan *plan, struct program *program, const char *name,
		  struct observation *seen)
{
	struct counters *counters = counters_open(plan, 0, program->pid);
	uint64_t start = now_ns();
	struct counts *counts;
	int status = counters ? program_open_gate(program, name) : EXIT_FAILURE;

	while (!status && !program_wait(program, now_ns() + NS_PER_S))
		continue;
	if (!status && (status = program->exit_status))
		record_error("the program ended with status %d, so there is no prediction", status);
	if (!status) {
		seen->wall_s = (now_ns() - start) / 1e9;
		seen->cycles_s = program->user_ns / 1e9;
		seen->whole_s = fmax(program->cpu_ns / 1e9, seen->wall_s);
		counters_read(counters);
		counts = counts_new(plan);
		counts_add(counts, counters, 1, now_ns() - start);
		status = take_counts(plan, counts, seen) ? EXIT_FAILURE : 0;
		counts_free(counts);
	}
	counters_close(counters);
	return status ? report_error(status) : 0;
}

int observe_command(char **command, struct observation *seen)
{
	struct program program = { 0 };
	struct plan plan;
	int status;

	*seen = (struct observation){ 0 };
	if (plan_make(&plan, PART(STALLS) | PART_STALL_LEVELS, NULL, NULL))
		return report_error(EXIT_FAILURE);
	if (plan.lacking[PART_STALLS].s[0]) {
		record_error("cannot count the stalls: %s", plan.lacking[PART_STALLS].s);
		status = report_error(EXIT_FAILURE);
	} else if (program_fork(&program, command, (char *const[]){ NULL })) {
		status = report_error(EXIT_FAILURE);
	} else {
		status = follow(&plan, &program, command[0], seen);
		program_release(&program);
	}
	plan_free(&plan);
	return status;
}

/* SPDX-License-Identifier: MIT */
/* A whole run's counts, and the time that the module's formula gives it at another latency. */
#ifndef TIEREMU_PREDICTION_H
#define TIEREMU_PREDICTION_H

#include "base/json.h"
#include "config/cpu_file.h"

/* Of a run with all its memory at one latency. */
struct observation {
	/* A bit for each of @events that was counted. */
	uint32_t roles;
	double events[NR_PMU_ROLES];
	/* The CPU time that the cycles cover. */
	double cycles_s;
	/*
	 * That, and the threads' time in which nothing was counted: in the kernel, or all asleep.
	 */
	double whole_s;
	/* NAN if unknown. */
	double wall_s;
	double latency_ns;
	/* Of the lines, those that came from another node than the thread's. */
	double other_node_share;
};

struct memory {
	double latency_ns;
	/* Of reads. 0 for no limit. */
	double bytes_per_s;
	/* What that falls to if the program, whose mix is unknown, writes all it reads; else 0. */
	double mixed_bytes_per_s;
	/* Of the accesses. The rest go to memory of @other_ns. */
	double share;
	double other_ns;
};

/* Over the time that was observed. The causes add up to the ratio less one. */
struct prediction {
	double time_ratio;
	/* NAN if the constants have no range. */
	double low;
	double high;
	double demand_loads;
	double late_prefetches;
	double stores;
};

struct prediction predict(const struct cpu_constants *cpu, const struct observation *seen,
			  const struct memory *memory);
/* Fails if writes that nobody counted could change that prediction. */
int check_writes(const struct cpu_constants *cpu, const struct observation *seen,
		 const struct memory *memory);
/* Against the time at @base_ns, in place of the one that was observed. */
struct prediction predict_against(const struct cpu_constants *cpu, const struct observation *seen,
				  const struct memory *memory, double base_ns);

void prediction_to_json(const struct prediction *prediction, json_object *object);
/* As in "1.32 (1.22 to 1.45)", from that JSON. */
struct path ratio_text(json_object *object);

#endif

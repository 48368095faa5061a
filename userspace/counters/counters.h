/* SPDX-License-Identifier: MIT */
/* The parts of a profile that come from perf_event: which passes they need, and their figures. */
#ifndef TIEREMU_COUNTERS_H
#define TIEREMU_COUNTERS_H

#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"
#include "base/tiers.h"

enum part {
	PART_FOOTPRINT,
	PART_TRAFFIC,
	PART_HEAT,
	PART_SITES,
	PART_STALLS,
	PART_PREFETCH,
	PART_CAMAT,
	NR_PARTS
};
#define PART_NAMES "footprint", "traffic", "heat", "sites", "stalls", "prefetch", "camat"
#define PART(name) (1U << PART_##name)

/* With the stalls, those on each cache level too. It is no part of a profile. */
#define PART_STALL_LEVELS (1U << NR_PARTS)

#define MAX_PASSES 8

/* One run of the program. */
struct pass {
	/* What it is for, to announce it: "C-AMAT of L1". */
	char purpose[128];
	bool prefetchers_off;
};

struct plan {
	/* At least 1, even with no events. The first is all that traffic and heat need. */
	int nr_passes;
	struct pass passes[MAX_PASSES];
	/* For each part, why perf_event cannot give it here, with the remedy; else empty. */
	struct line lacking[NR_PARTS];
	struct events *events;
};

/*
 * Tries the events of @file, or with NULL those of this CPU. Fails only for a bad @file.
 * @no_root is NULL if a pass may switch the prefetchers off, and else the reason why not.
 */
int plan_make(struct plan *plan, unsigned int parts, const char *file, const char *no_root);
/* Whether the first pass takes counters of the cores. */
bool plan_takes_counters(const struct plan *plan);
/* Plans again without them, or without any event, for the reason @why. */
void plan_spare_events(struct plan *plan, unsigned int parts, bool counters_only, const char *why);
/*
 * Leaves the traffic lacking unless the events give that of each of the @tiers. With @can_estimate,
 * also if they are known to miss some of it.
 */
void plan_fit_tiers(struct plan *plan, const struct tiers *tiers, bool can_estimate);
void plan_free(struct plan *plan);

/* Follows @pid from its next exec on, with all its threads and children, in user mode. */
struct counters *counters_open(const struct plan *plan, int pass, pid_t pid);
/* Takes a reading. What was counted since the one before is the latest interval. */
void counters_read(struct counters *counters);
void counters_close(struct counters *counters);

/* What the whole run, or one phase, has counted over all passes. */
struct counts *counts_new(const struct plan *plan);
/* Adds @share, from 0 to 1, of the latest interval, which took @wall_ns of this one's time. */
void counts_add(struct counts *counts, const struct counters *counters, double share,
		uint64_t wall_ns);
/* Bytes from each tier, and floating-point operations. NAN where there is no count. */
struct traffic {
	double local_bytes;
	double remote_bytes;
	double flops;
	/* Some were scaled up from the part of the time that they had a counter. */
	bool scaled;
	/* Why bytes or flops are NAN, and what their events miss; else NULL. The plan owns them. */
	const char *bytes_reason;
	const char *flops_reason;
	const char *caveat;
};
struct traffic counts_traffic(const struct counts *counts);
/* On loads and on stores; NAN if either is unknown. */
double counts_stall_cycles(const struct counts *counts);
/* Each fills @object with its part's figures, `basis`, and `reasons` for those that are null. */
void counts_stalls_to_json(const struct counts *counts, json_object *object);
void counts_prefetch_to_json(const struct counts *counts, json_object *object);
void counts_camat_to_json(const struct counts *counts, json_object *object);
void counts_free(struct counts *counts);

/* A precise sample of one access to memory. */
struct sampled_access {
	/* CLOCK_MONOTONIC. */
	uint64_t ns;
	pid_t pid;
	uint64_t address;
	/* The accesses that it stands for. */
	uint64_t period;
};

/* Follows @pid as counters_open() does. */
struct sampler *sampler_open(const struct plan *plan, pid_t pid);
/* Takes up to @most of those that wait, in no order. */
size_t sampler_read(struct sampler *sampler, struct sampled_access *accesses, size_t most);
/* Samples that the kernel dropped. */
uint64_t sampler_lost(const struct sampler *sampler);
/* NULL if its event has had a counter; else the reason why there are no samples. */
const char *sampler_starved(const struct sampler *sampler);
void sampler_close(struct sampler *sampler);

#endif

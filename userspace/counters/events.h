/* SPDX-License-Identifier: MIT */
/* The inside of a plan: which events can be had, and the pass that each runs in. */
#ifndef TIEREMU_COUNTERS_EVENTS_H
#define TIEREMU_COUNTERS_EVENTS_H

#include "config/cpu_file.h"
#include "counters/counters.h"

#define ROLE(name) (1U << ROLE_##name)

/* The events of one formula. They run in one pass, since no two runs of a program are the same. */
enum bundle {
	BUNDLE_BYTES,
	BUNDLE_FLOPS,
	BUNDLE_SAMPLE,
	BUNDLE_MEMORY_STALLS,
	BUNDLE_STALL_LEVELS,
	BUNDLE_ACCURACY,
	BUNDLE_L1,
	/* The two terms of kappa, which share a pass unless both need the same counter. */
	BUNDLE_PURE_MISSES,
	BUNDLE_MISSES,
	BUNDLE_STALLS,
	BUNDLE_L2,
	BUNDLE_PREFETCHERS_ON,
	BUNDLE_PREFETCHERS_OFF,
	NR_BUNDLES
};

#define NO_PASS (-1)

struct pass_events {
	/* A bit for each role. */
	uint32_t roles;
	/* Those that keep their counters while the others take turns. */
	uint32_t pinned;
	bool per_cpu;
};

struct events {
	struct cpu_file file;
	/*
	 * Why a role's event cannot be had, or why no pass can have the prefetchers off; else
	 * empty.
	 */
	struct line unusable[NR_ROLES];
	bool counts_expander;
	struct line prefetchers_stay_on;
	/* Why the lines are not those of each tier, though their sum may be of use; else empty. */
	struct line not_by_tier;
	/* There is no remote tier, whatever the events call remote. */
	bool all_local;

	struct pass_events passes[MAX_PASSES];
	int pass_of[NR_BUNDLES];
	/* For each bundle with NO_PASS. */
	const char *why_not[NR_BUNDLES];

	/* Those that are online. */
	struct idset cpus;
	/* The highest clock of any of them, or 0 if the kernel does not say. */
	double max_hz;
};

/* Fills in the rest of @plan, from the file and the reasons in its events. Opens nothing. */
void passes_plan(struct plan *plan, unsigned int parts);
/* The roles that @parts could use. */
uint32_t roles_of_parts(unsigned int parts);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * What a pass has counted: a row for each CPU, or one for all, with a tally for each of the pass's
 * counting events.
 */
#ifndef TIEREMU_COUNTERS_TALLY_H
#define TIEREMU_COUNTERS_TALLY_H

#include "counters/events.h"

struct tally {
	double count;
	/* The time that the program ran while the event had a counter, and while it had none. */
	double counted_ns;
	double missed_ns;
};

struct counters {
	const struct events *events;
	int pass;
	/* The latest interval. */
	struct tally *latest;
	/* The event of each tally, and the clock of each row. */
	struct source *sources;
	struct source *clocks;
};

struct counts {
	const struct events *events;
	struct {
		bool ran;
		double wall_ns;
		struct tally *tallies;
	} passes[MAX_PASSES];
};

static inline uint32_t counting_roles(const struct events *events, int pass)
{
	return events->passes[pass].roles & ~ROLE(SAMPLE);
}

static inline int nr_rows(const struct events *events, int pass)
{
	return events->passes[pass].per_cpu ? idset_count(&events->cpus) : 1;
}

static inline int nr_columns(const struct events *events, int pass)
{
	return __builtin_popcount(counting_roles(events, pass));
}

static inline int nr_tallies(const struct events *events, int pass)
{
	return nr_rows(events, pass) * nr_columns(events, pass);
}

static inline int tally_index(const struct events *events, int pass, int row, enum event_role role)
{
	return row * nr_columns(events, pass) +
	       __builtin_popcount(counting_roles(events, pass) & ((1U << role) - 1));
}

#endif

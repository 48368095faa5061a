// SPDX-License-Identifier: MIT
/* Adds up the intervals of a run or a phase, and gives its counts and its traffic. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/units.h"
#include "counters/figure.h"
#include "machine/perf.h"

/* An event and its row's clock do not start at quite the same moment after a context switch. */
#define CLOCK_TOLERANCE 0.01

struct counts *counts_new(const struct plan *plan)
{
	struct counts *counts;
	struct tally *tallies;
	size_t total = 0;

	for (int pass = 0; pass < plan->nr_passes; pass++)
		total += nr_tallies(plan->events, pass);
	counts = allocate(1, sizeof(*counts) + total * sizeof(*tallies));
	counts->events = plan->events;
	tallies = (struct tally *)(counts + 1);
	for (int pass = 0; pass < plan->nr_passes; pass++) {
		counts->passes[pass].tallies = tallies;
		tallies += nr_tallies(plan->events, pass);
	}
	return counts;
}

void counts_free(struct counts *counts)
{
	free(counts);
}

static void tally_add(struct tally *sum, double share, const struct tally *tally)
{
	sum->count += share * tally->count;
	sum->counted_ns += share * tally->counted_ns;
	sum->missed_ns += share * tally->missed_ns;
}

void counts_add(struct counts *counts, const struct counters *counters, double share,
		uint64_t wall_ns)
{
	int pass = counters->pass, count = nr_tallies(counts->events, pass);

	counts->passes[pass].ran = true;
	counts->passes[pass].wall_ns += wall_ns;
	for (int i = 0; i < count; i++)
		tally_add(&counts->passes[pass].tallies[i], share, &counters->latest[i]);
}

struct figure counts_wall_ns(const struct counts *counts, enum bundle bundle)
{
	int pass = counts->events->pass_of[bundle];

	if (pass == NO_PASS)
		return figure_missing(counts->events->why_not[bundle]);
	if (!counts->passes[pass].ran)
		return figure_missing("the pass that counts it did not run, or did not get here");
	return (struct figure){ .value = counts->passes[pass].wall_ns };
}

struct figure counts_get(const struct counts *counts, enum bundle bundle, enum event_role role,
			 int row)
{
	const struct events *events = counts->events;
	const char *caveat = events->file.roles[role].caveat;
	struct figure figure = counts_wall_ns(counts, bundle);
	int pass = events->pass_of[bundle], end;
	struct tally sum = { 0 };

	if (figure.reason)
		return figure;
	end = row == ALL_ROWS ? nr_rows(events, pass) : row + 1;
	for (int at = row == ALL_ROWS ? 0 : row; at < end; at++)
		tally_add(&sum, 1,
			  &counts->passes[pass].tallies[tally_index(events, pass, at, role)]);
	figure = (struct figure){
		.value = sum.count,
		.caveat = caveat[0] ? caveat : NULL,
		.scaled = sum.missed_ns > CLOCK_TOLERANCE * sum.counted_ns,
	};
	if (figure.scaled && sum.counted_ns <= 0)
		return figure_missing(NO_COUNTER);
	if (figure.scaled)
		figure.value *= (sum.counted_ns + sum.missed_ns) / sum.counted_ns;
	return figure;
}

bool counts_used_row(const struct counts *counts, int row)
{
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		const struct tally *first;

		if (!counts->events->passes[pass].per_cpu)
			continue;
		first = &counts->passes[pass].tallies[row * nr_columns(counts->events, pass)];
		if (first->counted_ns + first->missed_ns > 0)
			return true;
	}
	return false;
}

static struct figure flops_of(const struct counts *counts)
{
	struct figure flops = counts_wall_ns(counts, BUNDLE_FLOPS);

	if (flops.reason)
		return flops;
	flops.value = 0;
	for (int role = ROLE_FLOPS_1; role <= ROLE_FLOPS_16; role++)
		if (counts->events->file.roles[role].code.present)
			flops = figure_add(flops, 1 << (role - ROLE_FLOPS_1),
					   counts_get(counts, BUNDLE_FLOPS, role, ALL_ROWS));
	return flops;
}

struct traffic counts_traffic(const struct counts *counts)
{
	struct figure local = counts_get(counts, BUNDLE_BYTES, ROLE_LOCAL_LINES, ALL_ROWS);
	struct figure remote = counts_get(counts, BUNDLE_BYTES, ROLE_REMOTE_LINES, ALL_ROWS);
	struct figure flops = flops_of(counts);

	if (counts->events->not_by_tier.s[0]) {
		local = remote = figure_missing(counts->events->not_by_tier.s);
	} else if (counts->events->all_local) {
		local = figure_add(local, 1, remote);
		remote.value *= 0;
	}
	return (struct traffic){
		.local_bytes = local.value * LINE_BYTES,
		.remote_bytes = remote.value * LINE_BYTES,
		.flops = flops.value,
		.scaled = local.scaled || remote.scaled || flops.scaled,
		.bytes_reason = local.reason ?: remote.reason,
		.flops_reason = flops.reason,
		.caveat = local.caveat ?: remote.caveat ?: flops.caveat,
	};
}

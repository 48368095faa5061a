// SPDX-License-Identifier: MIT
/*
 * Concurrent average memory access time: Eq. 1, 3 and 5 and Table 1 of Zhang et al., MEMSYS 2020.
 */
#include <math.h>

#include "base/units.h"
#include "counters/figure.h"

#define NO_ACCESSES "no access was counted in its pass"

struct level {
	const char *key, *lower_key, *upper_key;
	enum bundle bundle;
	enum event_role active_cycles;
};

/* L2 is active while L1 waits for a miss. */
static const struct level levels[] = {
	{ "l1_camat_cycles", "l1_camat_lower_cycles", "l1_camat_upper_cycles", BUNDLE_L1,
	  ROLE_L1_ACTIVE_CYCLES },
	{ "l2_camat_cycles", "l2_camat_lower_cycles", "l2_camat_upper_cycles", BUNDLE_L2,
	  ROLE_L1_MISS_CYCLES },
};

static struct figure accesses(const struct counts *counts, const struct level *level, int row)
{
	if (level->bundle == BUNDLE_L2)
		return counts_get(counts, BUNDLE_L2, ROLE_L2_ACCESSES, row);
	return figure_add(counts_get(counts, BUNDLE_L1, ROLE_LOADS, row), 1,
			  counts_get(counts, BUNDLE_L1, ROLE_STORES, row));
}

static struct figure active_cycles(const struct counts *counts, const struct level *level, int row)
{
	return counts_get(counts, level->bundle, level->active_cycles, row);
}

/*
 * Eq. 3 wants the cycles in which any core is active. They are no fewer than those of the busiest
 * core, and no more than those of all cores, or than fit in the time at the highest clock.
 */
static void put_bounds(const struct counts *counts, const struct level *level, json_object *object)
{
	struct figure most = active_cycles(counts, level, ALL_ROWS), least = most;
	struct figure total = accesses(counts, level, ALL_ROWS);

	if (!most.reason) {
		double elapsed = counts_wall_ns(counts, level->bundle).value / NS_PER_S *
				 counts->events->max_hz;
		int rows = idset_count(&counts->events->cpus);

		least.value = 0;
		for (int row = 0; row < rows; row++)
			least.value = fmax(least.value, active_cycles(counts, level, row).value);
		/* A clock that one core alone outran is not the highest. */
		if (elapsed >= least.value)
			most.value = fmin(most.value, elapsed);
		most.value = fmax(most.value, least.value);
	}
	figure_put(object, level->lower_key, figure_divide(least, total, NO_ACCESSES));
	figure_put(object, level->upper_key, figure_divide(most, total, NO_ACCESSES));
}

static void put_stalls(const struct counts *counts, int row, json_object *object)
{
	const int *pass_of = counts->events->pass_of;
	struct figure pure = counts_get(counts, BUNDLE_PURE_MISSES, ROLE_L1_PURE_MISS_CYCLES, row);
	struct figure kappa =
		figure_divide(pure, counts_get(counts, BUNDLE_MISSES, ROLE_L1_MISS_CYCLES, row),
			      "no miss was counted in its pass");

	if (pass_of[BUNDLE_PURE_MISSES] != pass_of[BUNDLE_MISSES])
		kappa.caveat = "its two events need the same counter, so they come from two passes";
	figure_put(object, "pure_miss_cycles", pure);
	figure_put(object, "kappa", figure_share(kappa));
	figure_put(object, "stall_share",
		   figure_share(figure_divide(
			   counts_get(counts, BUNDLE_STALLS, ROLE_L1_PURE_MISS_CYCLES, row),
			   counts_get(counts, BUNDLE_STALLS, ROLE_CYCLES, row),
			   "no cycle was counted in its pass")));
}

static void put_core(const struct counts *counts, int cpu, int row, json_object *object)
{
	json_put_u64(object, "cpu", cpu);
	figures_begin(object);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		figure_put(object, levels[i].key,
			   figure_divide(active_cycles(counts, &levels[i], row),
					 accesses(counts, &levels[i], row), NO_ACCESSES));
	put_stalls(counts, row, object);
}

void counts_camat_to_json(const struct counts *counts, json_object *object)
{
	json_object *cores;
	int row = 0;

	figures_begin(object);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		put_bounds(counts, &levels[i], object);
	put_stalls(counts, ALL_ROWS, object);
	cores = json_put_array(object, "cores");
	idset_for_each(cpu, &counts->events->cpus) {
		if (counts_used_row(counts, row))
			put_core(counts, cpu, row, json_append_object(cores));
		row++;
	}
}

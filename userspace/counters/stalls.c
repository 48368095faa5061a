// SPDX-License-Identifier: MIT
/* The counts that the pmu sensor takes too, for a prediction from a profile. */
#include "counters/figure.h"

static struct figure stalled(const struct counts *counts, enum event_role role)
{
	return counts_get(counts, BUNDLE_MEMORY_STALLS, role, ALL_ROWS);
}

double counts_stall_cycles(const struct counts *counts)
{
	return stalled(counts, ROLE_LOAD_STALLS).value + stalled(counts, ROLE_STORE_STALLS).value;
}

void counts_stalls_to_json(const struct counts *counts, json_object *object)
{
	figures_begin(object);
	figure_put(object, "cycles", stalled(counts, ROLE_CYCLES));
	figure_put(object, "load_stall_cycles", stalled(counts, ROLE_LOAD_STALLS));
	figure_put(object, "store_stall_cycles", stalled(counts, ROLE_STORE_STALLS));
	figure_put(object, "lines",
		   figure_add(counts_get(counts, BUNDLE_BYTES, ROLE_LOCAL_LINES, ALL_ROWS), 1,
			      counts_get(counts, BUNDLE_BYTES, ROLE_REMOTE_LINES, ALL_ROWS)));
}

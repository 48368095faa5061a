/* SPDX-License-Identifier: MIT */
/* Arithmetic on counts, which carries along why a result is missing, or only an estimate. */
#ifndef TIEREMU_COUNTERS_FIGURE_H
#define TIEREMU_COUNTERS_FIGURE_H

#include "counters/tally.h"

struct figure {
	/* NAN if there is a reason. */
	double value;
	const char *reason;
	const char *caveat;
	bool scaled;
};

#define ALL_ROWS (-1)

/* The count of @role in the pass of @bundle, scaled up for the time that it had no counter. */
struct figure counts_get(const struct counts *counts, enum bundle bundle, enum event_role role,
			 int row);
struct figure counts_wall_ns(const struct counts *counts, enum bundle bundle);
/* Whether the program ran on the CPU of @row in any pass that tells. */
bool counts_used_row(const struct counts *counts, int row);

struct figure figure_missing(const char *reason);
/* @a + @weight * @b */
struct figure figure_add(struct figure a, double weight, struct figure b);
/* Missing, for the reason @if_zero, unless @b is above 0. */
struct figure figure_divide(struct figure a, struct figure b, const char *if_zero);
/* Holds a ratio to the range from 0 to 1, which events that count unlike things can leave. */
struct figure figure_share(struct figure ratio);

/* Gives @object the `basis`, `reasons` and `caveats` that figure_put() keeps up. */
void figures_begin(json_object *object);
void figure_put(json_object *object, const char *key, struct figure figure);

#endif

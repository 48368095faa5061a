/* SPDX-License-Identifier: MIT */
/* A level of interference that changes at seeded random, and the flags that ask for one. */
#ifndef TIEREMU_LOI_H
#define TIEREMU_LOI_H

#include "base/json.h"
#include "base/options.h"
#include "base/units.h"

#define LOI_PERIOD_DEFAULT_NS (60 * NS_PER_S)
/* An injector's thread may sleep through the first 10 ms of a period. */
#define LOI_PERIOD_MIN_NS (100 * NS_PER_MS)

struct loi_range {
	double low;
	double high;
	/* 0 if the level does not change. */
	uint64_t period_ns;
	uint64_t seed;
};

struct loi_flags {
	struct loi_range range;
	bool given, is_range, period_given, seed_given;
};

int flag_loi(const struct flag *flag, const char *text);

#define LOI_FLAGS(flags, help)                                                           \
	FLAG("loi", "PCT|LOW..HIGH", flag_loi, (flags), help, .given = &(flags)->given), \
		FLAG("loi-period", "TIME", flag_time, &(flags)->range.period_ns,         \
		     "with a range, the time between random levels (default 60s)",       \
		     .given = &(flags)->period_given),                                   \
		FLAG("seed", "N", flag_count, &(flags)->range.seed,                      \
		     "the same seed gives the same levels (default: a new one)",         \
		     .max = UINT64_MAX, .given = &(flags)->seed_given)

/* @loi gets the level, the top of a range, or NAN if none was asked for. */
int loi_flags_resolve(const struct loi_flags *flags, double *loi, struct loi_range *range);

/* The level in period number @period, from 0: uniform over the range, in tenths of a point. */
double loi_level(const struct loi_range *range, uint64_t period);
/* Adds "loi_range", which is null if the level does not change. */
void loi_range_to_json(const struct loi_range *range, json_object *object);

/* lbench writes back each line that it reads. */
#define LBENCH_READ_PERCENT 50

#endif

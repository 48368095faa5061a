/* SPDX-License-Identifier: MIT */
/* Takes running traffic through the levels of a range. */
#ifndef LBENCH_LEVELS_H
#define LBENCH_LEVELS_H

#include "base/loi.h"
#include "base/meter.h"
#include "lbench/calibration.h"
#include "lbench/traffic.h"

/* Over time. */
struct mean_levels {
	double asked;
	double achieved;
	double asked_bytes_per_s;
};

/*
 * Until a request to stop comes, or @duration_ns (0: never) has passed. The periods count from now;
 * with a @meter they count from its start, and the first level holds until that is set.
 */
struct mean_levels levels_follow(struct traffic *traffic, const struct loi_range *range,
				 const struct calibration *calibration, const struct meter *meter,
				 uint64_t duration_ns);

#endif

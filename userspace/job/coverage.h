/* SPDX-License-Identifier: MIT */
/* Whether the delay that a job got stands for the latency that it asked for. */
#ifndef TIEREMU_COVERAGE_H
#define TIEREMU_COVERAGE_H

#include "base/error.h"
#include "machine/job.h"

enum calibrated {
	UNCALIBRATED,
	/* At least in part. */
	CALIBRATED_BY_SENSOR,
	CALIBRATED_BY_RUN_TIME
};

/* Of the remote memory that page tables found in use; 0 if they found none. */
double huge_share(const struct job_stats *stats);
/* The share of the delay owed that was paid, or NAN if none was owed. */
double paid_share(const struct job_stats *stats);
/* The module's own cost that no debt paid back. */
uint64_t excess_ns(const struct job_stats *stats);
/* The cause and the remedy if it does not; else empty. A calibration makes up for the sensor. */
struct line why_not_emulated(const struct job_stats *stats, enum sensor sensor,
			     enum calibrated calibrated);

#endif

/* SPDX-License-Identifier: MIT */
/* What is added up over the whole run, and again over each phase. */
#ifndef TIEREMU_SCOPE_H
#define TIEREMU_SCOPE_H

#include "recorders/profile/bins.h"

struct held {
	uint64_t bytes;
	uint64_t local_bytes;
	uint64_t remote_bytes;
};

struct scope {
	struct held peak;
	/* By the module's sensor. */
	double local_read_bytes;
	double remote_read_bytes;
	/* What the probe of IC moved, and in how long. */
	double probe_bytes;
	uint64_t probe_ns;
	/* By perf_event. */
	struct counts *counts;

	double accesses;
	double remote_accesses;
	/* Of pages that were touched more often than the sensor can tell. */
	double saturated_accesses;
	uint64_t samples;
	/* The instants that those were taken at. */
	uint64_t moments;
	/* With .most at 0, there is no curve. */
	struct bins bins;
	/* By the index of a site in the mailbox. */
	double *site_accesses;
};

#endif

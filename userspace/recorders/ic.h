/* SPDX-License-Identifier: MIT */
/*
 * The interference coefficient: the time that the probe took for its work beside the job, over the
 * time that the same work takes on the idle link.
 */
#ifndef TIEREMU_IC_H
#define TIEREMU_IC_H

#include <stdbool.h>

#include "base/units.h"

/* The probe moves in bursts of up to 16 ms under a modelled link, so less time tells nothing. */
#define IC_MIN_NS (100 * NS_PER_MS)

struct ic {
	double idle_bytes_per_s;
	/* The probe's work since the program began. */
	uint64_t ns;
	uint64_t bytes;
	/* Where the last window ended. */
	uint64_t window_ns;
	uint64_t window_bytes;
	/* Over the windows; NAN while there is none. */
	double low;
	double high;
};

/* NAN if @ns is too short, or the probe did nothing in it. */
double ic_of(double idle_bytes_per_s, double bytes, double ns);

void ic_init(struct ic *ic, double idle_bytes_per_s);
/*
 * Takes the probe's work up to @ns. Returns the IC of the window that this ends, or NAN if that has
 * none yet, and so goes on.
 */
double ic_advance(struct ic *ic, uint64_t bytes, uint64_t ns);
double ic_mean(const struct ic *ic);

#endif

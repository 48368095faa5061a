/* SPDX-License-Identifier: MIT */
/* Runs trials in jobs of its own. Needs root, and a machine that is up. */
#ifndef TIEREMU_SELFTEST_RUNNER_H
#define TIEREMU_SELFTEST_RUNNER_H

#include "base/statistics.h"
#include "machine/lease.h"
#include "selftest/trials.h"

struct runner {
	struct tiers tiers;
	struct lease leases[MAX_JOBS];
	int nr_leases;
	struct workers workers;
	/* The trial that the workers were started for. */
	const struct trial *workers_for;
	uint64_t link_bytes_per_s;
	/* Of a slice with the emulation on, as far as can be foreseen. */
	double slowdown;
};

struct outcome {
	int pairs;
	/* For each role. */
	struct interval errors[MAX_WORKERS];
	double base_step_ns[MAX_WORKERS];
};

/* Call runner_close() after a failure too. */
int runner_open(struct runner *runner);
void runner_close(struct runner *runner);

/* Whether the local tier has the CPUs for @trial. */
bool runner_can_run(const struct runner *runner, const struct trial *trial);
/*
 * Takes pairs of slices until each interval is narrower than @narrowness times its target, or
 * @longest_ns have passed. Fails if a blocked SIGINT, SIGTERM or SIGHUP is pending.
 */
int runner_run(struct runner *runner, const struct trial *trial, double narrowness,
	       uint64_t longest_ns, struct outcome *outcome);

#endif

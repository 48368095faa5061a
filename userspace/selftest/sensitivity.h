/* SPDX-License-Identifier: MIT */
/* A program's runs on the near and the far socket, and the calibration that they come to. */
#ifndef TIEREMU_SENSITIVITY_H
#define TIEREMU_SENSITIVITY_H

#include "base/statistics.h"
#include "job/delay_calibration.h"
#include "machine/job.h"

#define MAX_ROUNDS 100
/* The growth of its stalls was this near the real slowdown for most programs on a Skylake. */
#define STALL_ERROR 0.19

enum way {
	WAY_LOCAL,
	WAY_REMOTE,
	/* Local, with the sockets' difference added by the module. */
	WAY_EMULATED,
	NR_WAYS
};

struct timed_run {
	double wall_s;
	double cpu_s;
	double user_s;
	/* In user mode, and those stalled on loads and stores. NAN if they were not counted. */
	double cycles;
	double stall_cycles;
	struct job_stats stats;
};

struct socket_runs {
	enum sensor sensor;
	/* A load from the local tier, and how much longer one from the remote tier takes. */
	double local_ns;
	struct interval gap_ns;
	/* Triad on the remote tier; NAN if unknown. */
	double peak_bytes_per_s;
	/*
	 * All remote and with a latency, as the runs that will use the calibration are. Not timed.
	 */
	struct timed_run sensed;
	struct timed_run rounds[MAX_ROUNDS][NR_WAYS];
	int nr_rounds;
	/* The first so many have an emulated run. */
	int nr_emulated;
};

bool sockets_differ(const struct socket_runs *runs);
/* Of the wall times of @way over those of the local runs. */
struct interval slowdown_of(const struct socket_runs *runs, enum way way);
/* Its reason says why it cannot be used, if so. */
struct delay_calibration calibration_of(const struct socket_runs *runs);

#endif

/* SPDX-License-Identifier: MIT */
/* lbench beside a job. */
#ifndef TIEREMU_HELPER_INJECTORS_H
#define TIEREMU_HELPER_INJECTORS_H

#include <sys/types.h>

#include "base/error.h"

/* Figures that could not be had are NAN, and @reason says why. */
struct interference {
	/* Of a range, the mean of its levels over time. */
	double loi_asked;
	double loi;
	double bytes_per_s;
	char basis[256];
	char reason[ERROR_MAX];
};

struct job_request;

struct injectors {
	pid_t pid;
	int output_fd;
	int error_fd;
};

/*
 * Returns once the traffic flows, and a probe has timed the idle link. lbench ends with the caller,
 * who closes @meter_fd, also after a failure.
 */
int injectors_start(struct injectors *injectors, const struct job_request *request,
		    const char *cgroup, int *meter_fd);
void injectors_stop(struct injectors *injectors, struct interference *achieved);
void interference_missing(struct interference *interference, const char *reason);

#endif

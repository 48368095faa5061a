/* SPDX-License-Identifier: MIT */
/*
 * The root process of a Slurm step. It holds the step's job, and gives each run inside the step a
 * helper, in place of sudo. Jobs cannot nest, so the step's own is lifted while there is a run.
 */
#ifndef TIEREMU_HELPER_STEP_SERVER_H
#define TIEREMU_HELPER_STEP_SERVER_H

#include "base/error.h"
#include "helper/step_policy.h"

/* The first message to a run that has connected. */
struct greeting {
	/* Empty if a helper is listening. */
	char error[ERROR_MAX];
	struct step_policy policy;
};

/* Starts the job, and leaves a child that ends it when standard input does. */
int step_server_start(const struct step_policy *policy);

#endif

/* SPDX-License-Identifier: MIT */
/* What run and profile do differently under Slurm, or as one of several ranks. */
#ifndef TIEREMU_RUN_STEP_H
#define TIEREMU_RUN_STEP_H

#include "cli/run_flags.h"

/*
 * Gives one of several ranks a folder of its own. In a step with a server, gets a helper from
 * that, and makes the step's limits the defaults.
 */
int step_enter(struct run *run, struct run_flags *flags);
bool in_step(const struct run *run);
/* What a run, in a step or not, takes its CPUs from, unless it names them. */
struct idset step_cpus(const struct run *run);

#endif

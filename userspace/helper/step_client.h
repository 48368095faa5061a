/* SPDX-License-Identifier: MIT */
/* A run's side of a Slurm step. */
#ifndef TIEREMU_HELPER_STEP_CLIENT_H
#define TIEREMU_HELPER_STEP_CLIENT_H

#include "helper/step_policy.h"

/*
 * Where the caller's step has a server, fills in @policy and @helper_socket. Else changes neither.
 */
int step_join(struct step_policy *policy, int *helper_socket);

#endif

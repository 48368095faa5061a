/* SPDX-License-Identifier: MIT */
/*
 * The part of a run that needs root, in a process of its own. It holds the job, and takes it down
 * when its socket closes, however the run ended. It opens no path and starts no program that the
 * user chose.
 */
#ifndef TIEREMU_HELPER_SERVER_H
#define TIEREMU_HELPER_SERVER_H

#include "helper/step_policy.h"

#define HELPER_VERB "run-helper"

/*
 * Serves the jobs of the process at the other end, one after another, until it goes. @policy bounds
 * a user with no sudo rights, and are NULL for any other.
 */
void helper_serve(int socket, pid_t caller, const struct step_policy *policy);

int helper_main(int argc, char **argv);

#endif

/* SPDX-License-Identifier: MIT */
/* --policy. One that cannot be had is refused, and never run as another. */
#ifndef TIEREMU_RUN_POLICY_H
#define TIEREMU_RUN_POLICY_H

#include "cli/run_flags.h"

/* Against the other flags. */
int policy_check_usage(const struct run *run, const struct run_flags *flags);
/* Against the machine, once the rest of the request is known; and completes that. */
int policy_resolve(struct run *run, const struct run_flags *flags);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A cached file or a huge page from a pool is mapped with no allocation that the module could
 * steer, and no module can move pages. So a process beside each job counts such pages for the
 * module, moves those that are past the cap, and undoes that when the job has ended. Needs root.
 */
#ifndef TIEREMU_MOVER_H
#define TIEREMU_MOVER_H

#include "machine/lease.h"

/* Returns its process, a child, which ends by itself once the job has gone; or -1. */
pid_t mover_start(const struct lease *lease);
/* Waits until it has given all back, which may take long: do not hold the state lock. */
void mover_stop(pid_t mover);

#endif

/* SPDX-License-Identifier: MIT */
/* Makes a job of processes that already run. */
#ifndef TIEREMU_ATTACH_H
#define TIEREMU_ATTACH_H

#include "machine/lease.h"

/*
 * Begins @lease, under the state lock: on @cgroup unless that is empty, and else for @pid and its
 * descendants. Those stay in their cgroup if they have it to themselves, and are moved if not.
 */
int attach_begin(struct lease *lease, pid_t pid, const char *cgroup, const struct limits *limits);
/* As lease_abort(), for a caller that has given up the lock. */
int attach_abort(const struct lease *lease);
/* The anonymous and shared memory of the same processes. */
uint64_t attach_held_bytes(pid_t pid, const char *cgroup);

#endif

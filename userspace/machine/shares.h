/* SPDX-License-Identifier: MIT */
/*
 * What a paged job is promised: its cap, of the local tier, and its part of the remote one. One
 * that the tiers cannot keep is refused here; the module then keeps other jobs out of the part.
 * Needs root and the state lock.
 */
#ifndef TIEREMU_SHARES_H
#define TIEREMU_SHARES_H

#include "base/tiers.h"
#include "machine/lease.h"

/* For a job that has its cgroup, and has not started. The first one starts the pool. */
int shares_make_way(const struct lease *lease, const struct limits *limits,
		    const struct tiers *tiers);
/* Fails unless the running job can be given @limits, and can page out what is over their cap. */
int shares_check_change(const char *name, const struct limits *limits, const struct tiers *tiers);
/* The pool goes with the last job, if its pages fit back. */
int shares_give_back(void);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * cgroup v2 never moves a charge, so the module cannot see the memory that a process had before it
 * came to its cgroup. That is counted here by page tables, and told to the module. Needs root.
 */
#ifndef TIEREMU_MAPPED_INHERITED_H
#define TIEREMU_MAPPED_INHERITED_H

#include "machine/lease.h"
#include "machine/shrink.h"

struct inheritance {
	/* At the last count: what the processes held beyond the job's own pages. */
	int64_t surplus_bytes;
	/* When to look at that again, and when to count even if it is the same. */
	uint64_t look_ns;
	uint64_t recount_ns;
};

/* As job_shrink(), with a count before and after. Fails if the lease's head has ended by then. */
int inherited_shrink(const struct lease *lease, struct shrinkage *outcome);
/* Counts again if that is due. Such pages only get fewer. */
void inherited_follow(const struct lease *lease, struct inheritance *inheritance);

#endif

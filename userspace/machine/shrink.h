/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_SHRINK_H
#define TIEREMU_SHRINK_H

#include "machine/sharers.h"

struct shrinkage {
	uint64_t moved_bytes;
	/* Still above the cap: pinned, or mapped by no process of the job. */
	uint64_t excess_bytes;
};

/* Moves a job's local pages to the remote tier until it is within its cap. With @sharers, those
 * that outsiders map too stay. Needs root. */
int job_shrink(const char *name, const struct sharers *sharers, struct shrinkage *outcome);
/*
 * Moves enough of the caller's own pages out that the job stays within its cap once the @bytes at
 * @address in @pid are local. Pages that are bound stay; if those leave no room, nothing moves.
 */
int job_make_way(const char *name, pid_t pid, uint64_t address, uint64_t bytes);

#endif

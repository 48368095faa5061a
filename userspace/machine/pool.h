/* SPDX-License-Identifier: MIT */
/*
 * The module's block devices, as swap that only paged jobs get. They hold memory only for what is
 * in them. Changing the pool takes root and the state lock.
 */
#ifndef TIEREMU_POOL_H
#define TIEREMU_POOL_H

#include "base/tiers.h"
#include "uapi.h"

struct pool_settings {
	/* What one job may put in the pool, or NO_LIMIT. */
	uint64_t bytes;
	/* The sysctls of these names. */
	uint64_t page_cluster;
	uint64_t swappiness;
};

struct pool_state {
	/* What the remote tier could yet give, and how much of that is in jobs' parts. */
	uint64_t room_bytes;
	uint64_t owed_bytes;
	/* Whether the machine's own swap stays open to others. Known only while there is a pool. */
	uint64_t steers;
	/* Free memory of the local tier, with what waits on the CPUs' lists. */
	uint64_t local_free_bytes;
};

struct pool_settings pool_settings(const char *cgroup);
int pool_read(struct pool_state *state);
/* Lets the pool hold @bytes, until pool_stop(). */
int pool_start(uint64_t bytes);
/* Brings every page back first. Where one would not fit, it fails and changes nothing. */
int pool_stop(void);
/* The same, but pages that do not fit back are no failure: the pool stays. */
int pool_stop_if_room(void);
bool pool_exists(void);
bool pool_has_pages_of(const char *cgroup);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * --policy hot: exchanges a job's hottest remote pages with its coldest local ones. It has the
 * user's own rights, and each page is moved by the kernel, whole or not at all.
 */
#ifndef TIEREMU_TIERING_EXCHANGE_H
#define TIEREMU_TIERING_EXCHANGE_H

#include "base/files.h"
#include "machine/kernel_tiering.h"
#include "tiering/ranking.h"

struct exchange {
	/* The caller fills these in, and adds the job's rounds to the ranking. */
	const char *job;
	struct path cgroup;
	const struct tiers *tiers;
	int heat_fd;
	uint64_t bytes_per_s;
	struct ranking ranking;

	struct moved_bytes moved;
	/* Pinned, mapped by several processes, or with no room in the other tier. */
	uint64_t refused_bytes;
	/* The pages that the modelled link has not been told of: promoted, and demoted. */
	unsigned long unbooked[2];
	int last_remote_node;
	uint64_t renew_ns;
	uint64_t next_ns;
};

/* Moves at most one batch each way. Returns when to call it again. */
uint64_t exchange_step(struct exchange *exchange);

#endif

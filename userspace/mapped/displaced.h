/* SPDX-License-Identifier: MIT */
/*
 * What moving a job's mapped pages takes from the machine, and has to give back: page cache, which
 * outlives the job, and room in the remote tier's pools of huge pages. Needs root.
 */
#ifndef TIEREMU_MAPPED_DISPLACED_H
#define TIEREMU_MAPPED_DISPLACED_H

#include <sys/queue.h>

#include "base/tiers.h"
#include "mapped/pages.h"

struct displaced {
	const struct tiers *tiers;
	LIST_HEAD(, moved_file) files;
	LIST_HEAD(, grown_pool) pools;
};

/* Call before @count pages of @batch go to @node. Returns false if they must not. */
bool displaced_add(struct displaced *displaced, const struct page_batch *batch, int node,
		   int count);
/* Notes that the job still maps @file. */
void displaced_renew(struct displaced *displaced, const struct mapped_file *file);
/* Brings home the files that were not renewed since the last call. */
void displaced_expire(struct displaced *displaced);
void displaced_restore(struct displaced *displaced);

#endif

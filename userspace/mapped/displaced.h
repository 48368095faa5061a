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

struct loans {
	const struct tiers *tiers;
	LIST_HEAD(, lent_file) files;
	LIST_HEAD(, lent_pool) pools;
};

/* Call before @count pages of @batch go to @node. Returns false if they must not. */
bool loans_take(struct loans *loans, const struct page_batch *batch, int node, int count);
/* Notes that the job still maps @file. */
void loans_renew(struct loans *loans, const struct mapped_file *file);
/* Brings home the files that were not renewed since the last call. */
void loans_expire(struct loans *loans);
void loans_return(struct loans *loans);

#endif

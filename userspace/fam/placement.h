/* SPDX-License-Identifier: MIT */
/*
 * Where a program's pages lie, on a node that is alone in the pool. It is computed from a page's
 * number, so that the model's memory does not grow with the trace.
 */
#ifndef TIEREMU_FAM_PLACEMENT_H
#define TIEREMU_FAM_PLACEMENT_H

#include "fam/stu.h"

#define PLACEMENT_NODE 1

struct placement {
	struct broker broker;
	const struct fam_settings *settings;
	/* Of a page's number in the pool. */
	int bits;
	/* A bit for each page of the pool. */
	uint64_t *in_pool, *in_local;
	uint64_t pool_pages, local_pages;
};

void placement_init(struct placement *placement, const struct fam_settings *settings);
void placement_free(struct placement *placement);
/* The node's page for a virtual one, or NO_PAGE if that is in local memory. */
uint64_t placement_find(struct placement *placement, uint64_t page);

#endif

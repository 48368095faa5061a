/* SPDX-License-Identifier: MIT */
/* A node's cores, with their TLBs, page walks and caches. These are the same in every design. */
#ifndef TIEREMU_FAM_NODE_H
#define TIEREMU_FAM_NODE_H

#include "fam/lookaside.h"
#include "fam/settings.h"

/* Why a line crosses between the last cache and memory. */
enum transfer {
	TRANSFER_DATA,
	TRANSFER_PAGE_TABLE,
	TRANSFER_WRITE_BACK,
	TRANSFERS
};

struct core {
	struct lookaside tlbs[FAM_TLB_LEVELS], walk_cache, l1, l2;
};

struct node {
	struct fam_node_settings settings;
	int line_shift;
	struct core cores[FAM_CORES_MAX], *core;
	/* Those from the first that have run a thread. */
	uint64_t cores_used;
	/* It holds all that the cores' caches do. A slot's value says that its line is dirty. */
	struct lookaside l3;
	uint64_t accesses, instructions, walk_reads;
	/* @page is virtual. The page tables lie above all that a program can address. */
	void (*to_memory)(void *context, uint64_t page, enum transfer transfer);
	void *context;
};

/* The caller then sets to_memory and context. */
void node_init(struct node *node, const struct fam_node_settings *settings);
void node_free(struct node *node);
void node_run(struct node *node, const uint64_t *records, size_t count);

#endif

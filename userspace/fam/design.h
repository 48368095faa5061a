/* SPDX-License-Identifier: MIT */
/* One design's way from a node's memory controller to the pool, and what that costs. */
#ifndef TIEREMU_FAM_DESIGN_H
#define TIEREMU_FAM_DESIGN_H

#include "fam/node.h"
#include "fam/stu.h"

extern const char *const design_names[DESIGNS];

struct design {
	const struct fam_settings *settings;
	struct stu stu;
	/* DeACT's, in the node's DRAM, where the node can write what it likes. */
	struct lookaside translations;
	/* Requests for each kind of transfer, and the sum of their times. */
	uint64_t requests[TRANSFERS], ns[TRANSFERS];
};

void design_init(struct design *design, enum design_kind kind, const struct fam_settings *settings,
		 const struct broker *broker, uint32_t node);
void design_free(struct design *design);
/* Returns the page of the pool that is reached, or NO_PAGE. */
uint64_t design_transfer(struct design *design, uint64_t node_page, enum transfer transfer);

/* Those that reach the pool only to translate or to check another, in either page table. */
uint64_t design_translation_requests(const struct design *design);

#endif

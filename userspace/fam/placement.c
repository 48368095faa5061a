// SPDX-License-Identifier: MIT
#include "fam/placement.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fam/scramble.h"

enum salt {
	SALT_ZONE,
	SALT_NODE,
	SALT_POOL,
	SALT_FOLD
};

/* A permutation of the pool's pages that keeps each run of @run_bytes together. */
static uint64_t scattered(const struct placement *placement, uint64_t page, uint64_t run_bytes,
			  enum salt salt)
{
	int within = __builtin_ctzll(run_bytes) - FAM_PAGE_SHIFT;

	return permuted(page >> within, placement->bits - within, salt) << within |
	       (page & ((UINT64_C(1) << within) - 1));
}

static uint64_t translate(const struct broker *broker, uint32_t node, uint64_t node_page)
{
	const struct placement *placement = (const struct placement *)broker;

	(void)node;
	return scattered(placement, node_page, placement->settings->pool_run_bytes, SALT_POOL);
}

static uint32_t metadata(const struct broker *broker, uint64_t pool_page)
{
	const struct fam_settings *settings = ((const struct placement *)broker)->settings;
	uint64_t regions = settings->pool_bytes >> (REGION_SHIFT + FAM_PAGE_SHIFT);
	bool is_shared = (pool_page >> REGION_SHIFT) * FAM_WHOLE < settings->shared_share * regions;

	return (is_shared ? shared_owner(settings->metadata_bits) : PLACEMENT_NODE) << 2 |
	       RIGHTS_EXECUTE;
}

static bool is_member(const struct broker *broker, uint64_t region, uint32_t node)
{
	(void)broker;
	(void)region;
	return node == PLACEMENT_NODE;
}

void placement_init(struct placement *placement, const struct fam_settings *settings)
{
	uint64_t pages = settings->pool_bytes >> FAM_PAGE_SHIFT;

	*placement = (struct placement){ .broker = { translate, metadata, is_member },
					 .settings = settings,
					 .bits = __builtin_ctzll(pages),
					 .in_pool = allocate(pages / 64, sizeof(uint64_t)),
					 .in_local = allocate(pages / 64, sizeof(uint64_t)) };
}

void placement_free(struct placement *placement)
{
	free(placement->in_pool);
	free(placement->in_local);
}

/* Returns whether the page is in @set, which it joins if there is room. */
static bool admit(uint64_t *set, uint64_t page, uint64_t *count, uint64_t most)
{
	uint64_t *word = set + page / 64, bit = UINT64_C(1) << page % 64;

	if (!(*word & bit) && *count < most) {
		*word |= bit;
		++*count;
	}
	return *word & bit;
}

uint64_t placement_find(struct placement *placement, uint64_t page)
{
	const struct fam_settings *settings = placement->settings;
	/* Each stretch of addresses as long as the pool is laid over it at an offset of its own. */
	uint64_t offset = scrambled(page >> placement->bits, SALT_FOLD) &
			  -(settings->node_run_bytes >> FAM_PAGE_SHIFT);
	uint64_t folded = (page + offset) & ((UINT64_C(1) << placement->bits) - 1);

	if (scrambled(page, SALT_ZONE) % FAM_WHOLE < settings->local_share &&
	    admit(placement->in_local, folded, &placement->local_pages,
		  settings->local_bytes >> FAM_PAGE_SHIFT))
		return NO_PAGE;
	admit(placement->in_pool, folded, &placement->pool_pages, UINT64_MAX);
	return scattered(placement, folded, settings->node_run_bytes, SALT_NODE);
}

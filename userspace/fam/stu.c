// SPDX-License-Identifier: MIT
#include "fam/stu.h"

/* Under I-FAM a way has a tag and a page, of 52 bits each, and the metadata. */
#define PAGE_FIELD_BITS 52
#define SHORT_TAG_BITS 44
/* DeACT-W has the metadata of 8, 4 or 2 pages in a way. */
#define NEIGHBOURS_BITS 64
#define RIGHTS_BITS 2
#define RIGHTS_MASK 3

void stu_init(struct stu *stu, enum design_kind kind, const struct fam_settings *settings,
	      const struct broker *broker, uint32_t node)
{
	uint64_t bits = settings->metadata_bits, way_bits = 2 * PAGE_FIELD_BITS + bits;
	uint64_t pairs = kind == DEACT_N ? way_bits / (SHORT_TAG_BITS + bits) : 1;

	*stu = (struct stu){ .kind = kind,
			     .broker = broker,
			     .node = node,
			     .shared_owner = shared_owner(bits),
			     .pages_per_slot = kind == DEACT_W ? NEIGHBOURS_BITS / bits : 1 };
	lookaside_init(&stu->cache, settings->stu_entries * pairs, settings->stu_ways * pairs);
	lookaside_init(&stu->walk_cache, settings->stu_walk_entries, settings->stu_walk_entries);
}

void stu_free(struct stu *stu)
{
	lookaside_free(&stu->cache);
	lookaside_free(&stu->walk_cache);
}

/* This node's, for @count pages of one region, with the first page's in the lowest bits. */
static uint64_t rights_from_metadata(struct stu *stu, uint64_t first, uint64_t count)
{
	const struct broker *broker = stu->broker;
	bool any_shared = false;
	uint64_t rights = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint32_t metadata = broker->metadata(broker, first + i);
		bool is_shared = metadata >> RIGHTS_BITS == stu->shared_owner;

		if (is_shared ? broker->is_member(broker, first >> REGION_SHIFT, stu->node)
			      : metadata >> RIGHTS_BITS == stu->node)
			rights |= (uint64_t)(metadata & RIGHTS_MASK) << RIGHTS_BITS * i;
		any_shared |= is_shared;
	}
	stu->bitmap_reads += any_shared;
	return rights;
}

static uint64_t walk(struct stu *stu, uint64_t node_page)
{
	stu->walk_reads += walk_reads(&stu->walk_cache, node_page);
	return stu->broker->translate(stu->broker, stu->node, node_page);
}

static uint64_t if_allowed(uint64_t page, uint64_t rights, bool is_write)
{
	return (rights & RIGHTS_MASK) >= (is_write ? RIGHTS_WRITE : RIGHTS_READ) ? page : NO_PAGE;
}

/* Every address is the node's own. The metadata comes with the table's last entry. */
static uint64_t pass_indirect(struct stu *stu, struct packet packet)
{
	const struct slot *slot = lookaside_find(&stu->cache, packet.page);
	uint64_t page, rights;

	if (slot)
		return if_allowed(slot->value >> RIGHTS_BITS, slot->value, packet.is_write);
	page = walk(stu, packet.page);
	if (page == NO_PAGE)
		return NO_PAGE;
	rights = rights_from_metadata(stu, page, 1);
	lookaside_add(&stu->cache, packet.page, page << RIGHTS_BITS | rights);
	return if_allowed(page, rights, packet.is_write);
}

static uint64_t pass_decoupled(struct stu *stu, struct packet packet)
{
	uint64_t page = packet.is_translated ? packet.page : walk(stu, packet.page);
	uint64_t key = page >> __builtin_ctzll(stu->pages_per_slot), first, rights;
	const struct slot *slot;

	if (page == NO_PAGE)
		return NO_PAGE;
	first = key * stu->pages_per_slot;
	slot = lookaside_find(&stu->cache, key);
	rights = slot ? slot->value : rights_from_metadata(stu, first, stu->pages_per_slot);
	if (!slot) {
		stu->metadata_reads++;
		lookaside_add(&stu->cache, key, rights);
	}
	return if_allowed(page, rights >> RIGHTS_BITS * (page - first), packet.is_write);
}

uint64_t stu_pass(struct stu *stu, struct packet packet)
{
	if (stu->kind == E_FAM)
		return packet.page;
	return stu->kind == I_FAM ? pass_indirect(stu, packet) : pass_decoupled(stu, packet);
}

void stu_forget(struct stu *stu, uint64_t pool_page)
{
	struct lookaside *cache = &stu->cache;

	if (stu->kind != I_FAM) {
		lookaside_drop(cache, pool_page / stu->pages_per_slot);
		return;
	}
	for (struct slot *slot = cache->slots + cache->sets * cache->ways; slot-- > cache->slots;)
		if (slot->tag && slot->value >> RIGHTS_BITS == pool_page)
			lookaside_drop(cache, slot->tag - 1);
}

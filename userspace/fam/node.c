// SPDX-License-Identifier: MIT
#include "fam/node.h"

#include <sys/param.h>

#include "fam/record.h"

#define TABLE_ENTRY_BYTES 8

void node_init(struct node *node, const struct fam_node_settings *settings)
{
	const uint64_t *bytes = settings->cache_bytes, *ways = settings->cache_ways;
	int shift = __builtin_ctzll(settings->line_bytes);

	*node = (struct node){
		.settings = *settings, .line_shift = shift, .core = node->cores, .cores_used = 1
	};
	for (struct core *core = node->cores; core < node->cores + settings->cores; core++) {
		for (int i = 0; i < FAM_TLB_LEVELS; i++)
			lookaside_init(&core->tlbs[i], settings->tlb_entries[i],
				       settings->tlb_ways[i]);
		lookaside_init(&core->walk_cache, settings->walk_entries, settings->walk_entries);
		lookaside_init(&core->l1, bytes[0] >> shift, ways[0]);
		lookaside_init(&core->l2, bytes[1] >> shift, ways[1]);
	}
	lookaside_init(&node->l3, bytes[2] >> shift, ways[2]);
}

void node_free(struct node *node)
{
	for (struct core *core = node->cores; core < node->cores + node->settings.cores; core++) {
		for (int i = 0; i < FAM_TLB_LEVELS; i++)
			lookaside_free(&core->tlbs[i]);
		lookaside_free(&core->walk_cache);
		lookaside_free(&core->l1);
		lookaside_free(&core->l2);
	}
	lookaside_free(&node->l3);
}

static void send(const struct node *node, uint64_t line, enum transfer transfer)
{
	node->to_memory(node->context, line >> (FAM_PAGE_SHIFT - node->line_shift), transfer);
}

static void fill_l3(struct node *node, uint64_t line, enum transfer transfer)
{
	struct slot old = lookaside_add(&node->l3, line, false);

	send(node, line, transfer);
	if (!old.tag)
		return;
	for (struct core *core = node->cores; core < node->cores + node->cores_used; core++) {
		lookaside_drop(&core->l1, old.tag - 1);
		lookaside_drop(&core->l2, old.tag - 1);
	}
	if (old.value)
		send(node, old.tag - 1, TRANSFER_WRITE_BACK);
}

static struct slot *fill_l1(struct node *node, uint64_t line, enum transfer transfer)
{
	struct core *core = node->core;

	if (!lookaside_find(&core->l2, line)) {
		struct slot old;

		if (!lookaside_find(&node->l3, line))
			fill_l3(node, line, transfer);
		old = lookaside_add(&core->l2, line, 0);
		if (old.tag)
			lookaside_drop(&core->l1, old.tag - 1);
	}
	lookaside_add(&core->l1, line, false);
	return lookaside_set(&core->l1, line);
}

static inline void touch(struct node *node, uint64_t line, bool is_write, enum transfer transfer)
{
	struct slot *slot = lookaside_find(&node->core->l1, line) ?: fill_l1(node, line, transfer);

	/* Only the last cache writes to memory, so it learns of a write at once. */
	if (is_write && !slot->value) {
		struct slot *last = lookaside_peek(&node->l3, line);

		slot->value = true;
		if (last)
			last->value = true;
	}
}

/* Each level of the table is one array, with an entry for all that there could be. */
static void walk(struct node *node, uint64_t page)
{
	for (int level = walk_reads(&node->core->walk_cache, page) - 1; level >= 0; level--) {
		uint64_t table = (uint64_t)(level + 1) << (RECORD_ADDRESS_BITS + 1);
		uint64_t entry = table + (page >> WALK_LEVEL_BITS * level) * TABLE_ENTRY_BYTES;

		node->walk_reads++;
		touch(node, entry >> node->line_shift, false, TRANSFER_PAGE_TABLE);
	}
}

static void fill_tlb(struct node *node, uint64_t page)
{
	struct lookaside *tlbs = node->core->tlbs;

	if (!lookaside_find(&tlbs[1], page)) {
		walk(node, page);
		lookaside_add(&tlbs[1], page, 0);
	}
	lookaside_add(&tlbs[0], page, 0);
}

static inline void access_memory(struct node *node, uint64_t record)
{
	uint64_t address = record >> RECORD_ADDRESS_SHIFT, size = record >> 2 & RECORD_SIZE_MAX;
	uint64_t line = address >> node->line_shift;
	uint64_t last = (address + MAX(size, 1) - 1) >> node->line_shift;

	node->accesses++;
	do {
		uint64_t page = line >> (FAM_PAGE_SHIFT - node->line_shift);

		if (!lookaside_find(&node->core->tlbs[0], page))
			fill_tlb(node, page);
		touch(node, line, record & RECORD_WRITE, TRANSFER_DATA);
	} while (line++ < last);
}

void node_run(struct node *node, const uint64_t *records, size_t count)
{
	for (const uint64_t *record = records; record < records + count; record++) {
		uint64_t kind = *record & 3, number = *record >> 2;

		if (kind <= RECORD_WRITE) {
			access_memory(node, *record);
		} else if (kind == RECORD_INSTRUCTIONS) {
			node->instructions += number;
		} else if ((number & 3) == EVENT_THREAD) {
			uint64_t core = (number >> 2) % node->settings.cores;

			node->core = &node->cores[core];
			node->cores_used = MAX(node->cores_used, core + 1);
		}
	}
}

// SPDX-License-Identifier: MIT
#include "fam/lookaside.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void lookaside_init(struct lookaside *table, uint64_t entries, uint64_t ways)
{
	*table = (struct lookaside){ .slots = allocate(entries + 1, sizeof(struct slot)),
				     .sets = entries ? entries / ways : 1,
				     .ways = ways };
}

void lookaside_free(struct lookaside *table)
{
	free(table->slots);
}

struct slot lookaside_add(struct lookaside *table, uint64_t key, uint64_t value)
{
	struct slot *set = lookaside_set(table, key), last;

	if (!table->ways)
		return (struct slot){ 0 };
	last = set[table->ways - 1];
	memmove(set + 1, set, (table->ways - 1) * sizeof(*set));
	*set = (struct slot){ key + 1, value };
	return last;
}

void lookaside_drop(struct lookaside *table, uint64_t key)
{
	struct slot *slot = lookaside_peek(table, key), *last;

	if (!slot)
		return;
	last = lookaside_set(table, key) + table->ways - 1;
	memmove(slot, slot + 1, (last - slot) * sizeof(*slot));
	*last = (struct slot){ 0 };
}

static uint64_t entry_key(uint64_t page, int level)
{
	return (page >> WALK_LEVEL_BITS * level) * WALK_LEVELS + level;
}

int walk_reads(struct lookaside *cache, uint64_t page)
{
	int reads = 1;

	while (reads < WALK_LEVELS && !lookaside_find(cache, entry_key(page, reads)))
		reads++;
	for (int level = reads - 1; level > 0; level--)
		lookaside_add(cache, entry_key(page, level), 0);
	return reads;
}

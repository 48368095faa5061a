/* SPDX-License-Identifier: MIT */
/* A set-associative table: each cache, TLB and walk cache of the model is one. */
#ifndef TIEREMU_FAM_LOOKASIDE_H
#define TIEREMU_FAM_LOOKASIDE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hits {
	uint64_t hits, misses;
};

struct slot {
	/* The key plus one, or 0 if the slot is free. */
	uint64_t tag;
	uint64_t value;
};

/* Each set starts with the slot that was used last, and ends with the free ones. */
struct lookaside {
	struct slot *slots;
	uint64_t sets, ways;
	struct hits counts;
};

void lookaside_init(struct lookaside *table, uint64_t entries, uint64_t ways);
void lookaside_free(struct lookaside *table);
/* Makes it the set's latest. Returns what had to leave, whose tag may be 0. */
struct slot lookaside_add(struct lookaside *table, uint64_t key, uint64_t value);
void lookaside_drop(struct lookaside *table, uint64_t key);

static inline struct slot *lookaside_set(const struct lookaside *table, uint64_t key)
{
	uint64_t sets = table->sets;

	return table->slots + (sets & (sets - 1) ? key % sets : key & (sets - 1)) * table->ways;
}

/* Neither counts, nor changes the order. */
static inline struct slot *lookaside_peek(const struct lookaside *table, uint64_t key)
{
	struct slot *set = lookaside_set(table, key);

	for (struct slot *slot = set; slot < set + table->ways; slot++)
		if (slot->tag == key + 1)
			return slot;
	return NULL;
}

static inline struct slot *lookaside_find(struct lookaside *table, uint64_t key)
{
	struct slot *set = lookaside_set(table, key), *slot = lookaside_peek(table, key), found;

	if (!slot) {
		table->counts.misses++;
		return NULL;
	}
	table->counts.hits++;
	if (slot == set)
		return set;
	for (found = *slot; slot > set; slot--)
		*slot = slot[-1];
	*set = found;
	return set;
}

#define WALK_LEVELS 4
#define WALK_LEVEL_BITS 9

/*
 * How many levels a walk for @page has to read, from 1 to 4. @cache holds entries of the upper
 * three, in one set, and takes in those that are read.
 */
int walk_reads(struct lookaside *cache, uint64_t page);

#endif

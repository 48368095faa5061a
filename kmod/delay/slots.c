// SPDX-License-Identifier: GPL-2.0
/*
 * State for each thread and each address space. A module learns of neither's end, and cannot
 * allocate in a timer, so records are keyed by number and recycled by age.
 */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "core/base.h"
#include "delay/slots.h"

#define PROBES 8

int slots_init(struct slots *slots, unsigned int count, size_t record_size)
{
	if (slots->records)
		return 0;
	slots->bits = order_base_2(count);
	slots->record_size = ALIGN(record_size, SMP_CACHE_BYTES);
	slots->records = kvcalloc(1U << slots->bits, slots->record_size, GFP_JOB_TABLE);
	return slots->records ? 0 : -ENOMEM;
}

void slots_free(struct slots *slots)
{
	kvfree(slots->records);
}

/*
 * Takes the slot of @key, which is not 0, or returns NULL if it is busy. If @recycled is set, the
 * rest of the record still holds another key's state.
 */
struct slot *slot_claim(struct slots *slots, u64 key, bool *recycled)
{
	unsigned int first = hash_64(key, slots->bits), i;
	unsigned long now = jiffies, oldest = 0;
	struct slot *best = NULL;

	for (i = 0; i < PROBES; i++) {
		struct slot *slot = slot_at(slots, (first + i) & ((1U << slots->bits) - 1));
		u64 owner = READ_ONCE(slot->key);
		long idle = now - READ_ONCE(slot->used_at);
		unsigned long age = owner ? max(idle, 0L) : ULONG_MAX;

		if (owner == key) {
			best = slot;
			break;
		}
		if (!atomic_read(&slot->busy) && (!best || age > oldest)) {
			best = slot;
			oldest = age;
		}
	}
	if (!best || atomic_xchg(&best->busy, 1))
		return NULL;
	*recycled = best->key != key;
	WRITE_ONCE(best->key, key);
	return best;
}

void slot_clear(const struct slots *slots, struct slot *slot)
{
	memset(slot + 1, 0, slots->record_size - sizeof(*slot));
}

void slot_release(struct slot *slot)
{
	WRITE_ONCE(slot->used_at, jiffies);
	/* Pairs with the exchange in slot_claim(), to hand over the record's contents. */
	atomic_set_release(&slot->busy, 0);
}

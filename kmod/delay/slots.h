/* SPDX-License-Identifier: GPL-2.0 */
/* Records that a timer can take with no lock and no allocation. */
#ifndef TIEREMU_SLOTS_H
#define TIEREMU_SLOTS_H

#include <linux/types.h>

struct slot {
	/* 0 until first used. */
	u64 key;
	unsigned long used_at;
	atomic_t busy;
};

/* A fixed table of records that each begin with a struct slot. The longest unused is recycled. */
struct slots {
	void *records;
	size_t record_size;
	unsigned int bits;
};

int slots_init(struct slots *slots, unsigned int count, size_t record_size);
void slots_free(struct slots *slots);
struct slot *slot_claim(struct slots *slots, u64 key, bool *recycled);
void slot_clear(const struct slots *slots, struct slot *slot);
void slot_release(struct slot *slot);

static inline struct slot *slot_at(const struct slots *slots, unsigned int index)
{
	return slots->records + index * slots->record_size;
}

#endif

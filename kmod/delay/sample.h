/* SPDX-License-Identifier: GPL-2.0 */
/* The pages of one address space whose accessed bits are being watched. */
#ifndef TIEREMU_SAMPLE_H
#define TIEREMU_SAMPLE_H

#include <linux/mm.h>

#include "delay/delay.h"
#include "delay/touch_model.h"

#define MAX_RANGES 256

/* Up to 64 neighbouring pages, with a bit of each mask for each; or one huge page. */
struct page_range {
	unsigned long address;
	/* How many small pages of the address space each one here stands for. */
	u64 weight;
	/* The pages to watch; those that are mapped; and those remote, with no code, writable. */
	u64 chosen;
	u64 present;
	u64 remote;
	u64 data;
	u64 writable;
	/* Accessed bits to put back at the end, so that reclaim does not take these for cold. */
	u64 cleared;
	struct page_marks marks;
	unsigned int lap;
	bool huge;
	/* The sweeps until it counts; and if not 0, those that are left to it. */
	u8 waiting;
	u8 dying;
};

struct sample {
	/* Ranges that are all local count only toward the working set, which may not matter. */
	bool with_local;
	/*
	 * Running means: of the bits found set and those watched; of new data, and its remote part.
	 */
	u64 hits;
	u64 watched;
	u64 new_data;
	u64 new_remote;

	/* A block has 2^shift bytes. 0 until the first sweep. */
	unsigned int shift;
	u64 seed;
	/* Blocks below the cursor have their range of this lap, and the others that of the last. */
	unsigned long cursor;
	unsigned int lap;
	/* The search for new page tables, and the sizes that the address space had before. */
	unsigned long search;
	unsigned long searched_span;
	unsigned long mappings;

	unsigned int nr_ranges;
	struct page_range ranges[MAX_RANGES];
};

/* One sweep's findings, in small pages of the whole address space. */
struct census {
	/* The tier that is charged, and the other. */
	struct touches remote;
	struct touches local;
	struct reuse reuse;
	/* Touched: huge pages, and pages of any size with no code; and the remote part of each. */
	u64 huge;
	u64 remote_huge;
	u64 data;
	u64 remote_data;
	/* The most remote pages that one range stands for. */
	u64 grain;
	/* Not scaled: the accessed bits that were found set. */
	unsigned int hits;
};

struct flush_list {
	unsigned int count;
	struct {
		unsigned long address;
		u64 pages;
	} ranges[MAX_RANGES];
};

static inline unsigned long data_pages(struct mm_struct *mm)
{
	return get_mm_counter(mm, MM_ANONPAGES) + get_mm_counter(mm, MM_SHMEMPAGES);
}

/* All of these are for a thread of the address space that is in user mode, with interrupts off. */

void sample_init(struct sample *sample);
void sample_restart(struct sample *sample);
void sample_read(struct job *job, struct sample *sample, struct census *census);
void sample_renew(struct job *job, struct sample *sample);
void sample_list_cleared(const struct sample *sample, u64 sweeps, struct flush_list *list);
void sample_flush(const struct flush_list *list);

#endif

/* SPDX-License-Identifier: MIT */
/* The pages of a file that a job maps, each once, however many of its processes do. Needs root. */
#ifndef TIEREMU_MAPPED_PAGES_H
#define TIEREMU_MAPPED_PAGES_H

#include "machine/process.h"
#include "mapped/mappings.h"

#define BATCH_PAGES 2048

struct page_batch {
	const struct mapped_file *file;
	/* They lie within BATCH_PAGES from this place in the file. */
	uint64_t offset;
	/* The process in which they are at @addresses. */
	pid_t pid;
	int count;
	void *addresses[BATCH_PAGES];
	uint64_t frames[BATCH_PAGES];
	/* Negative for a page that has gone. */
	int nodes[BATCH_PAGES];
	/* A process outside the job maps it too. */
	bool shared[BATCH_PAGES];
};

/* From the file's start to its end, until @visit returns false. A batch may be empty. */
void mapped_for_each_batch(const struct mapped_file *file,
			   bool (*visit)(struct page_batch *batch, void *context), void *context);

#endif

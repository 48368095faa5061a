/* SPDX-License-Identifier: MIT */
/* A cached page is charged to the cgroup that was first to read it. Needs root. */
#ifndef TIEREMU_MAPPED_CHARGES_H
#define TIEREMU_MAPPED_CHARGES_H

#include "mapped/pages.h"

struct charges {
	/* A tree of the inodes of the job's cgroups. */
	void *cgroups;
	int owners_fd;
	/* -1 if the job has no locked page. */
	int flags_fd;
};

void charges_open(struct charges *charges, const char *cgroup);
void charges_close(struct charges *charges);
/* Whether @frame is charged to the job. */
bool charges_has(const struct charges *charges, uint64_t frame);
/* Whether @frame is locked and the job's. The module takes such a page for anonymous memory. */
bool charges_has_locked(const struct charges *charges, uint64_t frame);
/* Evicts the pages of @batch that are charged to others, so that the job reads them again. */
void charges_take_over(const struct charges *charges, const struct page_batch *batch);

#endif

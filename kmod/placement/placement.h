/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which tier a page goes to.
 *
 * The kprobes of the allocator and of NUMA balancing run in a task, with preemption off, and never
 * sleep, allocate or take a mutex. The first is armed only while a job runs, and may queue a job's
 * recount, which is cancelled once no probe can find the job.
 *
 * A job's budgets are per CPU, and only that CPU writes them. Its peaks and its estimate are
 * atomics. Its claim_lock is raw, is taken with interrupts off, and nests nothing. What it maps is
 * written under job_mutex, and read with READ_ONCE(). Its cgroups are walked under RCU.
 *
 * waste_mutex orders changes to the balloon, and comes before balloon_lock or a zone's lock.
 * Reclaim can run under it, so the OOM notifier takes only balloon_lock, which guards the lists.
 * A tiered job's work item only tries for it, and is cancelled under job_mutex.
 */
#ifndef TIEREMU_PLACEMENT_H
#define TIEREMU_PLACEMENT_H

#include "core/mechanism.h"

/* The page allocator's arguments. */
struct page_request {
	gfp_t gfp;
	unsigned int order;
	int node;
	const nodemask_t *mask;
};

static inline bool job_is_tiered(const struct job *job)
{
	return READ_ONCE(job->settings.kernel_tiering);
}

bool tiering_is_promotion(const struct page_request *request);
bool tiering_admits(struct job *job, unsigned int order);
void waste_trim(unsigned long usable);
void room_fence(struct page_request *request);
unsigned long usage_capped_pages(struct job *job);
void usage_note_grant(struct job *job, long pages);

#endif

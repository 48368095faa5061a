// SPDX-License-Identifier: GPL-2.0
/*
 * A cap under Linux's own promotion and demotion. The kernel goes by a node's free memory, so the
 * balloon makes the local tier as small as the cap. But it demotes other processes' pages too, and
 * the job would get their room. So a work item has the balloon take that, and until it has, no
 * promotion may pass the cap.
 */
#include "link/link.h"
#include "placement/placement.h"

#define TRIM_JIFFIES DIV_ROUND_UP(HZ, 50)
/* The tier is a 128th smaller than the cap, so that the kernel meets its own watermarks first. */
#define MARGIN_SHIFT 7

struct tiering {
	struct job *job;
	struct delayed_work trim;
};

extern struct mechanism_ops tiering_ops;

static struct tiering *tiering_of(const struct job *job)
{
	return job_state(job, &tiering_ops);
}

static unsigned long cap_pages(const struct job *job)
{
	return READ_ONCE(job->settings.local_bytes) >> PAGE_SHIFT;
}

/* As a hint fault asks for one: move_pages() may reclaim, and reclaim itself asks for the remote.
 */
bool tiering_is_promotion(const struct page_request *request)
{
	gfp_t needed = __GFP_MOVABLE | __GFP_THISNODE | __GFP_NOWARN;

	return (request->gfp & (needed | __GFP_RECLAIM)) == needed && in_task() &&
	       !(current->flags & PF_MEMALLOC) && request->order <= PMD_SHIFT - PAGE_SHIFT &&
	       (unsigned int)request->node < MAX_NUMNODES && node_isset(request->node, tiers.local);
}

/* For the thread that took the fault, which then has the page in its queue at the link. */
bool tiering_admits(struct job *job, unsigned int order)
{
	u64 bytes = PAGE_SIZE << order;
	unsigned long flags;

	if (usage_capped_pages(job) + BIT(order) > cap_pages(job))
		return false;
	usage_note_grant(job, BIT(order));
	local_irq_save(flags);
	link_send(bytes, 0, bytes, ktime_get_ns());
	local_irq_restore(flags);
	job_count(job, link_bytes, bytes);
	return true;
}

static void trim(struct work_struct *work)
{
	struct tiering *tiering = container_of(to_delayed_work(work), struct tiering, trim);
	unsigned long size = cap_pages(tiering->job);

	if (!job_is_tiered(tiering->job) ||
	    READ_ONCE(tiering->job->settings.local_bytes) == NO_LIMIT)
		return;
	size -= size >> MARGIN_SHIFT;
	waste_trim(size - min(size, usage_capped_pages(tiering->job)));
	queue_delayed_work(system_dfl_wq, &tiering->trim, TRIM_JIFFIES);
}

static int create(struct job *job)
{
	tiering_of(job)->job = job;
	INIT_DELAYED_WORK(&tiering_of(job)->trim, trim);
	return 0;
}

/* There is one balloon, and it can follow only one job. */
static int check_alone(struct job *job, struct job_settings *next)
{
	struct job *other;

	if (!next->kernel_tiering || !job->cgroup)
		return 0;
	if (job->paged)
		return refuse(EINVAL, "kernel_tiering is for a direct job\n");
	list_for_each_entry(other, &running_jobs, list)
		if (other != job && job_is_tiered(other))
			return refuse(EBUSY, "the job on %s has kernel_tiering; wait for it\n",
				      other->path);
	return 0;
}

static void follow(struct job *job)
{
	if (job->cgroup && job_is_tiered(job))
		queue_delayed_work(system_dfl_wq, &tiering_of(job)->trim, TRIM_JIFFIES);
}

/* Before usage's stop, since the work may queue a recount. */
static void stop_following(struct job *job)
{
	cancel_delayed_work_sync(&tiering_of(job)->trim);
}

MECHANISM(tiering) = {
	.job_bytes = sizeof(struct tiering),
	.create = create,
	.stop = stop_following,
	.prepare = check_alone,
	.apply = follow,
};

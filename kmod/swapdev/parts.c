// SPDX-License-Identifier: GPL-2.0
/*
 * Each paged job's part of the remote tier: what it was promised, or the most that it has held if
 * that is more. No job grows into another's part. A part is no reservation, so the rest of the
 * machine may use what its job has not, and comes first when memory runs out.
 */
#include <linux/cpuset.h>
#include <linux/oom.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include "swapdev/swapdev.h"

/* A job leaves this part of what it holds unpromised, so the larger of two stops growing. */
#define MARGIN_SHARE 32
/* For a killed job's pages to come back. */
#define DYING_JIFFIES (5 * HZ)

static unsigned long held(const struct job *job)
{
	return page_counter_read(&job->memcg->swap);
}

/* Its memory.swap.max; or with none, what its cap leaves of its footprint. */
static unsigned long promised(const struct job *job)
{
	unsigned long limit = READ_ONCE(job->memcg->swap.max);
	u64 footprint = READ_ONCE(job->settings.footprint_bytes) >> PAGE_SHIFT;

	if (limit != PAGE_COUNTER_MAX)
		return limit;
	return footprint - min_t(u64, footprint, READ_ONCE(job->memcg->memory.max));
}

static unsigned long owed(const struct job *job)
{
	unsigned long part = max(promised(job), READ_ONCE(job->memcg->swap.watermark));

	return part - min(part, held(job));
}

/* The pages of the paged jobs' parts that they do not hold now. */
static unsigned long owed_to_all(const struct job *except)
{
	unsigned long pages = 0;
	struct job *job;

	rcu_read_lock();
	list_for_each_entry_rcu(job, &running_jobs, list)
		if (job->paged && job != except)
			pages += owed(job);
	rcu_read_unlock();
	return pages;
}

/* Whether @job may put @pages more in the pool. Call under rcu_read_lock(). */
bool parts_admit(struct job *job, unsigned long pages)
{
	if (owed(job) < pages) {
		unsigned long used = held(job);

		pages += owed_to_all(job) + (used - min(used, promised(job))) / MARGIN_SHARE;
	}
	if (backing_room() >= pages)
		return true;
	job_count(job, pool_refusals, 1);
	return false;
}

/* Free pages that wait on the CPUs' lists. After a large job, that is up to an eighth of a zone. */
static u64 listed_pages(const nodemask_t *nodes, int last_zone)
{
	u64 pages = 0;
	int node, cpu;

	for_each_node_mask(node, *nodes) {
		for (int i = 0; i <= last_zone; i++) {
			struct zone *zone = &NODE_DATA(node)->node_zones[i];

			if (!managed_zone(zone))
				continue;
			for_each_online_cpu(cpu)
				pages += READ_ONCE(per_cpu_ptr(zone->per_cpu_pageset, cpu)->count);
		}
	}
	return pages;
}

/* The lines of the module's stats by which a paged job is let in. */
int parts_show_stats(char *page)
{
	u64 room = backing_room() + listed_pages(&tiers.remote, gfp_zone(GFP_TAKE));
	char *end = page;

	end += sprintf(end, "pool_room_bytes %llu\n", room << PAGE_SHIFT);
	end += sprintf(end, "pool_owed_bytes %llu\n", (u64)owed_to_all(NULL) << PAGE_SHIFT);
	end += sprintf(end, "pool_steers %d\n", gate_steers());
	end += sprintf(end, "local_listed_bytes %llu\n",
		       listed_pages(&tiers.local, ZONE_MOVABLE) << PAGE_SHIFT);
	return end - page;
}

static bool can_be_killed(const struct task_struct *task)
{
	return !(task->signal->flags & SIGNAL_GROUP_EXIT) &&
	       task->signal->oom_score_adj != OOM_SCORE_ADJ_MIN;
}

/* Of the paged jobs that have a process to kill. Call both under rcu_read_lock(). */
static struct job *largest_job(void)
{
	struct job *largest = NULL;
	struct task_struct *task;

	for_each_process(task) {
		struct job *job = job_of(task);

		if (job && job->paged && can_be_killed(task) &&
		    held(job) > (largest ? held(largest) : 0))
			largest = job;
	}
	return largest;
}

static void kill_job(struct job *job)
{
	struct task_struct *task;

	for_each_process(task) {
		if (job_of(task) != job || !can_be_killed(task))
			continue;
		/* Before the signal, since the job's counters are read as soon as it has ended. */
		job_count(job, pool_kills, 1);
		send_sig(SIGKILL, task, 1);
	}
	pr_warn("the remote tier is out of memory; killed the paged job on %s\n", job->path);
}

static bool kill_largest(void)
{
	struct job *job;

	rcu_read_lock();
	job = largest_job();
	if (job)
		kill_job(job);
	rcu_read_unlock();
	return job;
}

/*
 * The OOM killer takes a paged job first, by its oom_score_adj. But for a task whose cpuset has
 * only remote nodes it passes over the job, whose own has none. The OOM lock orders these calls.
 */
static int out_of_memory_afar(struct notifier_block *block, unsigned long unused, void *freed)
{
	static unsigned long dying_until = INITIAL_JIFFIES;
	unsigned long *pages = freed;

	if (*pages || nodes_intersects(cpuset_current_mems_allowed, tiers.local))
		return NOTIFY_OK;
	if (time_after_eq(jiffies, dying_until) && kill_largest())
		dying_until = jiffies + DYING_JIFFIES;
	/* Any number has the allocator try again. */
	*pages = time_before(jiffies, dying_until);
	return NOTIFY_OK;
}

/* After all that can give pages back without a kill. */
static struct notifier_block oom_notifier = { .notifier_call = out_of_memory_afar,
					      .priority = INT_MIN };

int parts_start(void)
{
	return register_oom_notifier(&oom_notifier);
}

void parts_stop(void)
{
	unregister_oom_notifier(&oom_notifier);
}

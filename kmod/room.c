// SPDX-License-Identifier: GPL-2.0
/*
 * The allocator would rather leave a node than evict its page cache, so a tier that is full of
 * cache would spill into the other, whatever the cap. This keeps room free ahead of a job.
 */
#include <linux/mm.h>

#include "tieremu.h"

/* Less cache than this is not worth evicting. */
#define MIN_CACHE_PAGES (SZ_32M >> PAGE_SHIFT)
/* Where a job's need is unknown, this part of a node is kept free. */
#define HEADROOM_SHARE 16
/*
 * After an eviction that fell short: memory.min protects the cache, or other pages fill the node.
 */
#define RETRY_JIFFIES (10 * HZ)
#define WATCH_JIFFIES (HZ / 4)

/* Page cache that reclaim can drop with no I/O, at the least. */
static unsigned long node_clean_cache_pages(int node)
{
	atomic_long_t *stat = NODE_DATA(node)->vm_stat;
	long pages = atomic_long_read(&stat[NR_INACTIVE_FILE]) +
		     atomic_long_read(&stat[NR_ACTIVE_FILE]) -
		     atomic_long_read(&stat[NR_FILE_MAPPED]) -
		     atomic_long_read(&stat[NR_FILE_DIRTY]) - atomic_long_read(&stat[NR_WRITEBACK]);

	return max(pages, 0L);
}

/* Two at once would take each other's room. */
static DEFINE_MUTEX(room_mutex);

/*
 * Evicts clean page cache until @pages are usable, little cache is left, or *@stop is set. No
 * export reclaims on one node, so this allocates there, and frees. Returns whether it got all.
 */
bool node_make_room(int node, unsigned long pages, const bool *stop)
{
	struct page *page, *next;
	unsigned int ticket;
	LIST_HEAD(taken);
	int i;

	for (;;) {
		if (node_usable_pages(node, true) >= pages)
			return true;
		if (mutex_trylock(&room_mutex))
			break;
		if (READ_ONCE(*stop))
			return false;
		schedule_timeout_idle(1);
	}
	/* Reclaim starts only at the lowest watermark. */
	for (i = 0; i < MAX_NR_ZONES; i++) {
		struct zone *zone = &NODE_DATA(node)->node_zones[i];

		pages += high_wmark_pages(zone) - min_wmark_pages(zone);
	}
	ticket = borrow_begin();
	while (pages && !READ_ONCE(*stop) && !borrow_is_recalled(ticket) &&
	       node_clean_cache_pages(node) >= MIN_CACHE_PAGES / 2) {
		page = alloc_pages_node(node, GFP_EVICT, 0);
		if (!page)
			break;
		pages--;
		list_add(&page->lru, &taken);
		cond_resched();
	}
	list_for_each_entry_safe(page, next, &taken, lru) {
		__free_page(page);
		cond_resched();
	}
	borrow_end();
	mutex_unlock(&room_mutex);
	return !pages;
}

/* What the job may yet put on @node, when its capped pages are @used. */
static unsigned long wanted_pages(struct job *job, int node, unsigned long used)
{
	unsigned long cap = READ_ONCE(job->cap_pages);

	/* Its cpuset has it reclaim on the local tier by itself. */
	if (job->paged)
		return 0;
	if (cap == LONG_MAX || !node_isset(node, tiers.local))
		return node_present_pages(node) / HEADROOM_SHARE;
	return (cap - min(cap, used)) / tiers.nr_local;
}

static bool needs_room(struct job *job, int node, unsigned long wanted)
{
	return node_usable_pages(node, false) < wanted &&
	       node_clean_cache_pages(node) >= MIN_CACHE_PAGES &&
	       (!node_isset(node, job->cramped) ||
		time_after_eq(jiffies, READ_ONCE(job->room_after)));
}

/* For a page fault that is about to use @node. */
void room_check(struct job *job, int node)
{
	if (needs_room(job, node, wanted_pages(job, node, atomic_long_read(&job->estimate))))
		queue_work(system_dfl_wq, &job->make_room);
}

/* A fault cannot wait for room, so a burst would outrun an eviction that began only then. */
void room_watch(struct work_struct *work)
{
	struct job *job = container_of(to_delayed_work(work), struct job, watch_room);

	queue_work(system_dfl_wq, &job->make_room);
	queue_delayed_work(system_dfl_wq, &job->watch_room, WATCH_JIFFIES);
}

void room_work(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, make_room);
	struct usage usage;
	nodemask_t nodes;
	int node;

	atomic_inc_return(&job->room_steps);
	if (time_after_eq(jiffies, job->room_after))
		nodes_clear(job->cramped);
	usage_count(job, &usage);
	nodes_or(nodes, tiers.local, tiers.remote);
	for_each_node_mask(node, nodes) {
		unsigned long wanted = wanted_pages(job, node, usage.capped);

		if (!needs_room(job, node, wanted))
			continue;
		/* More than is wanted, or the next page of cache would start this again. */
		if (!node_make_room(node, wanted + max(wanted / 2, 2UL * MIN_CACHE_PAGES),
				    &job->stopping)) {
			WRITE_ONCE(job->room_after, jiffies + RETRY_JIFFIES);
			node_set(node, job->cramped);
		}
		usage_count(job, &usage);
	}
	atomic_inc_return(&job->room_steps);
}

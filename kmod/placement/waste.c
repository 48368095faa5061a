// SPDX-License-Identifier: GPL-2.0
/*
 * A balloon that leaves a given amount of local memory usable, node-wide.
 *
 * Free memory alone does not say what a program will get: page cache may be dropped later, and
 * per-CPU lists hold pages that count as used. So the balloon first takes all that a node gives
 * without I/O, which empties both, and then hands back the amount asked for.
 */
#include <linux/mm.h>
#include <linux/oom.h>
#include <linux/sched/signal.h>

#include "placement/placement.h"
#include "core/trace.h"

/* Whole page blocks, so that what is handed back can still hold huge pages. */
#define BIG_ORDER 10
/* The smallest order that bypasses the per-CPU lists. */
#define FINE_ORDER (PAGE_ALLOC_COSTLY_ORDER + 1)
#define TOLERANCE_PAGES (SZ_16M >> PAGE_SHIFT)
#define OOM_PAGES (SZ_128M >> PAGE_SHIFT)

static DEFINE_MUTEX(waste_mutex);
static u64 leave_bytes = NO_LIMIT;
/* Since it was set: the single pages that waste_trim() has added, and oom_pages at that time. */
static unsigned long trimmed_pages[MAX_NUMNODES], oom_pages_when_set;

static DEFINE_SPINLOCK(balloon_lock);
/* A list for each node, largest blocks first: linked by page->lru, the order in page->private. */
static struct list_head balloon[MAX_NUMNODES];
static unsigned long held_pages, oom_pages;

static bool take(int node, gfp_t gfp, unsigned int order)
{
	struct page *page = alloc_pages_node(node, gfp, order);

	if (!page)
		return false;
	set_page_private(page, order);
	spin_lock(&balloon_lock);
	list_add_tail(&page->lru, &balloon[node]);
	held_pages += 1UL << order;
	spin_unlock(&balloon_lock);
	cond_resched();
	return true;
}

/* Frees the oldest block, or the @newest. Returns its pages, or 0 if there is none. */
static unsigned long free_block(int node, bool newest)
{
	unsigned int order;
	struct page *page;

	spin_lock(&balloon_lock);
	if (list_empty(&balloon[node])) {
		spin_unlock(&balloon_lock);
		return 0;
	}
	page = list_entry(newest ? balloon[node].prev : balloon[node].next, struct page, lru);
	order = page_private(page);
	list_del(&page->lru);
	held_pages -= 1UL << order;
	spin_unlock(&balloon_lock);

	set_page_private(page, 0);
	__free_pages(page, order);
	return 1UL << order;
}

static unsigned long give_back(int node)
{
	return free_block(node, false);
}

static void deflate(void)
{
	unsigned long pages = 0, block;
	int node;

	for_each_node_mask(node, tiers.local) {
		while ((block = give_back(node))) {
			pages += block;
			cond_resched();
		}
		trimmed_pages[node] = 0;
	}
	if (pages)
		trace_tieremu_waste_release(pages, READ_ONCE(held_pages), false);
}

static bool interrupted(unsigned long oom_pages_before)
{
	return signal_pending(current) || READ_ONCE(oom_pages) != oom_pages_before;
}

/*
 * Taking small blocks looks like fragmentation, which boosts the watermarks until kswapd next runs.
 * A program would get that much less before then, and more after. End it as kswapd does.
 */
static void end_boost(int node)
{
	int i;

	for (i = 0; i < MAX_NR_ZONES; i++) {
		struct zone *zone = &NODE_DATA(node)->node_zones[i];

		if (!managed_zone(zone))
			continue;
		spin_lock_irq(&zone->lock);
		zone->watermark_boost = 0;
		spin_unlock_irq(&zone->lock);
	}
}

static int fill_node(int node, unsigned long leave)
{
	unsigned long before = READ_ONCE(oom_pages);
	int order;

	for (order = BIG_ORDER; order >= 0; order--) {
		gfp_t gfp = order ? GFP_TAKE : GFP_EVICT;

		/* Evicting in whole blocks is much the faster, as far as it goes. */
		if (order == BIG_ORDER)
			gfp |= __GFP_DIRECT_RECLAIM | __GFP_NORETRY;
		while (take(node, gfp, order))
			if (interrupted(before))
				return signal_pending(current) ? -EINTR : -ENOMEM;
	}
	while (node_usable_pages(node) < leave) {
		if (!give_back(node))
			return refuse(ENOSPC, "node %d has only %lu MiB to leave; ask for less\n",
				      node, node_usable_pages(node) >> (20 - PAGE_SHIFT));
		cond_resched();
	}
	while (node_usable_pages(node) > leave + BIT(FINE_ORDER) &&
	       take(node, GFP_TAKE, FINE_ORDER))
		continue;
	end_boost(node);
	if (node_usable_pages(node) > leave + leave / 16 + TOLERANCE_PAGES)
		return refuse(
			ENOSPC,
			"node %d keeps %lu MiB usable, since it is movable-only or others free it; use a job's cap instead\n",
			node, node_usable_pages(node) >> (20 - PAGE_SHIFT));
	return 0;
}

/* NO_LIMIT turns the balloon off, and so does a failure once the size has been accepted. */
static int waste_set(u64 bytes)
{
	int node, error = 0;

	if (bytes != NO_LIMIT && bytes >> PAGE_SHIFT > tier_pages(&tiers.local))
		return refuse(ERANGE, "the local tier has less than %llu bytes\n", bytes);
	if (mutex_lock_interruptible(&waste_mutex))
		return -EINTR;
	deflate();
	if (bytes != NO_LIMIT) {
		for_each_node_mask(node, tiers.local) {
			error = fill_node(node, (bytes >> PAGE_SHIFT) / nodes_weight(tiers.local));
			if (error) {
				deflate();
				break;
			}
		}
	}
	WRITE_ONCE(leave_bytes, error ? NO_LIMIT : bytes);
	oom_pages_when_set = READ_ONCE(oom_pages);
	mutex_unlock(&waste_mutex);
	return error;
}

static void trim_node(int node, unsigned long wanted)
{
	unsigned long usable = node_usable_pages(node);

	for (; usable > wanted && take(node, GFP_TAKE, 0); usable--)
		trimmed_pages[node]++;
	for (; usable < wanted && trimmed_pages[node] && free_block(node, true); usable++) {
		trimmed_pages[node]--;
		cond_resched();
	}
	end_boost(node);
}

/*
 * Takes what is free beyond @usable pages, or gives back what it took so. It reclaims nothing, and
 * leaves the balloon alone once that has had to avert an OOM kill.
 */
void waste_trim(unsigned long usable)
{
	int node;

	if (!mutex_trylock(&waste_mutex))
		return;
	if (leave_bytes != NO_LIMIT && READ_ONCE(oom_pages) == oom_pages_when_set)
		for_each_node_mask(node, tiers.local)
			trim_node(node, usable / nodes_weight(tiers.local));
	mutex_unlock(&waste_mutex);
}

NUMBER_FILE(waste_leave_bytes, READ_ONCE(leave_bytes), waste_set, .max = MAX_SIZE_BYTES,
	    .unlimited = true);

static int show_stats(char *page)
{
	unsigned long usable = 0;
	int node;

	for_each_node_mask(node, tiers.local)
		usable += node_usable_pages(node);
	return sprintf(page, "waste_held_bytes %lu\nwaste_oom_bytes %lu\nlocal_usable_bytes %lu\n",
		       READ_ONCE(held_pages) << PAGE_SHIFT, READ_ONCE(oom_pages) << PAGE_SHIFT,
		       usable << PAGE_SHIFT);
}

/* A spoilt experiment is better than a killed process. The OOM lock orders these calls. */
static int out_of_memory_near(struct notifier_block *block, unsigned long unused, void *freed)
{
	unsigned long pages = 0, before;
	bool short_of_pages = false;
	int node;

	for_each_node_mask(node, tiers.local)
		short_of_pages |= node_usable_pages(node) < TOLERANCE_PAGES;
	/* The task is bound to other nodes, and our pages would not help it. */
	if (!short_of_pages)
		return NOTIFY_OK;
	do {
		before = pages;
		for_each_node_mask(node, tiers.local)
			pages += give_back(node);
	} while (pages > before && pages < OOM_PAGES);
	WRITE_ONCE(oom_pages, oom_pages + pages);
	*(unsigned long *)freed += pages;
	if (pages)
		trace_tieremu_waste_release(pages, READ_ONCE(held_pages), true);
	return NOTIFY_OK;
}

static struct notifier_block oom_notifier = { .notifier_call = out_of_memory_near };

static int __init waste_init(void)
{
	int node;

	for_each_node_mask(node, tiers.local)
		INIT_LIST_HEAD(&balloon[node]);
	return register_oom_notifier(&oom_notifier);
}

static void waste_exit(void)
{
	deflate();
	unregister_oom_notifier(&oom_notifier);
}

MECHANISM(waste) = {
	.init = waste_init,
	.exit = waste_exit,
	.files = FILES(&root_attr_waste_leave_bytes),
	.show_stats = show_stats,
};

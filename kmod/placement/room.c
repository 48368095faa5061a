// SPDX-License-Identifier: GPL-2.0
/*
 * The allocator would rather leave a node than evict its page cache, so a tier that is full of
 * cache would spill into the other, whatever the cap. A job's request is therefore fenced into such
 * a tier, and evicts for itself. Nothing is evicted ahead of need, and no free page is held.
 *
 * A fenced request may do no I/O and wakes no kswapd, so it swaps nobody's memory. Without __GFP_FS
 * it kills nobody either, and does not fail: it calls the OOM notifiers, and tries again. Ours then
 * opens the fences, as it must where memory.min protects the cache.
 */
#include <linux/cpuset.h>
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/oom.h>
#include <linux/slab.h>

#include "placement/placement.h"

/* Less cache than this is not worth evicting. */
#define MIN_CACHE_PAGES (SZ_32M >> PAGE_SHIFT)
#define OPEN_JIFFIES (30 * HZ)

/*
 * The allocator reads a fence for as long as a request lasts, and nothing tells when the last one
 * has ended. So they are outside the module's image, and are not freed once they have been used.
 */
static struct {
	nodemask_t local;
	nodemask_t remote;
} * fences;
static bool used, are_open;

/* Page cache that reclaim can drop with no I/O, at the least. */
static unsigned long clean_cache_pages(const nodemask_t *nodes)
{
	long pages = 0;
	int node;

	for_each_node_mask(node, *nodes) {
		atomic_long_t *stat = NODE_DATA(node)->vm_stat;

		pages += atomic_long_read(&stat[NR_INACTIVE_FILE]) +
			 atomic_long_read(&stat[NR_ACTIVE_FILE]) -
			 atomic_long_read(&stat[NR_FILE_MAPPED]) -
			 atomic_long_read(&stat[NR_FILE_DIRTY]) -
			 atomic_long_read(&stat[NR_WRITEBACK]);
	}
	return max(pages, 0L);
}

/*
 * A large page that is not to be had is made up for by small ones; but a fairly small one that may
 * reclaim is tried for ever, and a fenced request cannot compact. A request that cannot use every
 * zone, as one for a long-term pin cannot, might find none in the tier.
 */
static bool can_wait_for_room(const struct page_request *request)
{
	bool reclaims = request->gfp & __GFP_DIRECT_RECLAIM;

	if (request->mask || request->gfp & __GFP_RETRY_MAYFAIL ||
	    !(request->gfp & __GFP_HIGHMEM) || current->flags & (PF_DUMPCORE | PF_MEMALLOC_PIN))
		return false;
	if (!request->order)
		return reclaims;
	return !reclaims || request->gfp & __GFP_NORETRY ||
	       request->order > PAGE_ALLOC_COSTLY_ORDER;
}

/* Where a request goes once the fences open. It can then still neither swap nor kill. */
static bool has_way_out(const nodemask_t *tier)
{
	nodemask_t nodes;
	int node;

	nodes_and(nodes, *tier, cpuset_current_mems_allowed);
	for_each_node_mask(node, nodes)
		if (!node_is_low(node))
			return true;
	return clean_cache_pages(&nodes) >= MIN_CACHE_PAGES;
}

/* Keeps @request in the tier of its node, if it would leave that, and there is room to be had. */
void room_fence(struct page_request *request)
{
	bool local = node_isset(request->node, tiers.local);
	const nodemask_t *own = local ? &tiers.local : &tiers.remote;

	if (!can_wait_for_room(request) || READ_ONCE(are_open))
		return;
	if (!node_is_low(request->node)) {
		/* A page for writing also leaves a node that has its share of the dirty ones. */
		if (!(request->gfp & __GFP_WRITE))
			return;
	} else if (clean_cache_pages(own) < MIN_CACHE_PAGES) {
		return;
	}
	if (!nodes_subset(*own, cpuset_current_mems_allowed) ||
	    !has_way_out(local ? &tiers.remote : &tiers.local))
		return;
	if (!READ_ONCE(used))
		WRITE_ONCE(used, true);
	request->mask = local ? &fences->local : &fences->remote;
	/* The fence is within its cpuset. Once open, it must reach all that ask_unfenced() does. */
	request->gfp &= ~(__GFP_IO | __GFP_FS | __GFP_KSWAPD_RECLAIM | __GFP_HARDWALL);
}

/* Requests read the fences meanwhile, and at every moment find their own tier in them. */
static void close_fences(struct work_struct *unused)
{
	fences->local = tiers.local;
	fences->remote = tiers.remote;
	/* Pairs with the xchg() in out_of_room(). */
	smp_store_release(&are_open, false);
}

static DECLARE_DELAYED_WORK(closing, close_fences);

static void open_fences(void)
{
	nodes_setall(fences->local);
	nodes_setall(fences->remote);
}

/* Where no tier has room, this swaps or kills as a fenced request would have. */
static void ask_unfenced(struct work_struct *unused)
{
	struct page *page = alloc_page(GFP_HIGHUSER_MOVABLE | __GFP_NOWARN);

	if (page)
		__free_page(page);
}

static DECLARE_WORK(asking, ask_unfenced);

static int out_of_room(struct notifier_block *block, unsigned long unused, void *freed)
{
	if (!READ_ONCE(used))
		return NOTIFY_OK;
	if (xchg(&are_open, true)) {
		/* Whatever its job has become, a fenced request is a user's. */
		if (!(current->flags & PF_KTHREAD))
			queue_work(system_dfl_wq, &asking);
		return NOTIFY_OK;
	}
	open_fences();
	schedule_delayed_work(&closing, OPEN_JIFFIES);
	/* Any number has the allocator try again. */
	++*(unsigned long *)freed;
	return NOTIFY_STOP;
}

/* Ahead of those that give pages back, since the machine may have plenty. */
static struct notifier_block oom_notifier = { .notifier_call = out_of_room, .priority = 1 };

static int __init room_init(void)
{
	int error;

	fences = kmalloc(sizeof(*fences), GFP_KERNEL);
	if (!fences)
		return -ENOMEM;
	close_fences(NULL);
	error = register_oom_notifier(&oom_notifier);
	if (error)
		kfree(fences);
	return error;
}

static void room_exit(void)
{
	unregister_oom_notifier(&oom_notifier);
	cancel_work_sync(&asking);
	cancel_delayed_work_sync(&closing);
	open_fences();
	if (used)
		kmemleak_ignore(fences);
	else
		kfree(fences);
}

MECHANISM(room) = { .init = room_init, .exit = room_exit };

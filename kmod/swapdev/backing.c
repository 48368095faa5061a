// SPDX-License-Identifier: GPL-2.0
/*
 * The pool's memory: pages of the remote tier, taken as they are written. The writer is in reclaim
 * and cannot reclaim again, so where page cache is in the way a worker evicts it. That worker
 * starts no I/O and enters no file system, so it needs nothing that a writer holds.
 */
#include <linux/memory.h>
#include <linux/mm.h>
#include <linux/wait.h>

#include "swapdev/swapdev.h"

#define MAX_SPARES (SZ_4M >> PAGE_SHIFT)
/* A writer waits no longer for the worker. */
#define PATIENCE_JIFFIES (10 * HZ)
/* After an eviction that fell short, as under memory.min, the cache is no room for so long. */
#define STARVED_JIFFIES (2 * HZ)

static DEFINE_SPINLOCK(spare_lock);
static LIST_HEAD(spares);
static unsigned long nr_spares;

static struct workqueue_struct *evictor;
static DECLARE_WAIT_QUEUE_HEAD(evicted);
static atomic_t evictions;
static unsigned long starved_until = INITIAL_JIFFIES;

/*
 * An expander's memory is often all in ZONE_MOVABLE, which gives pages to no other request. The
 * pool's cannot be moved, so keep_online() stands in for that promise.
 */
static gfp_t zone_flags(int node)
{
	return managed_zone(&NODE_DATA(node)->node_zones[ZONE_MOVABLE]) ? __GFP_MOVABLE : 0;
}

/* Taking such memory offline would try for ever to move them. */
static int keep_online(struct notifier_block *block, unsigned long action, void *data)
{
	const struct memory_notify *range = data;
	struct page *page;

	if (action != MEM_GOING_OFFLINE)
		return NOTIFY_OK;
	page = pfn_to_page(range->start_pfn);
	if (!node_isset(page_to_nid(page), tiers.remote) || !zone_flags(page_to_nid(page)))
		return NOTIFY_OK;
	return notifier_from_errno(
		refuse(EBUSY, "the pool uses node %d; end the paged jobs\n", page_to_nid(page)));
}

static struct notifier_block memory_notifier = { .notifier_call = keep_online };

static unsigned long node_room(int node, bool with_cache)
{
	enum zone_type highest = gfp_zone(GFP_TAKE | zone_flags(node));
	unsigned long room = 0;

	for (int i = 0; i <= highest; i++) {
		struct zone *zone = &NODE_DATA(node)->node_zones[i];
		long pages = zone_page_state(zone, NR_FREE_PAGES);

		if (!managed_zone(zone))
			continue;
		if (with_cache)
			pages += zone_page_state(zone, NR_ZONE_INACTIVE_FILE) +
				 zone_page_state(zone, NR_ZONE_ACTIVE_FILE) -
				 zone_page_state(zone, NR_ZONE_WRITE_PENDING);
		pages -= high_wmark_pages(zone) + zone->lowmem_reserve[highest] +
			 zone->nr_reserved_highatomic;
		room += max(pages, 0L);
	}
	return room;
}

static bool cache_is_room(void)
{
	return time_after_eq(jiffies, READ_ONCE(starved_until));
}

/* The pages that the pool could yet get. Takes no lock. */
unsigned long backing_room(void)
{
	unsigned long room = READ_ONCE(nr_spares);
	int node;

	for_each_node_mask(node, tiers.remote)
		room += node_room(node, cache_is_room());
	return room;
}

/* From each remote node in turn. Racing callers only skip a turn. */
static struct page *take_remote(gfp_t gfp)
{
	static int last;
	int node = READ_ONCE(last);

	for (int left = nodes_weight(tiers.remote); left; left--) {
		struct page *page = NULL;

		node = next_node_in(node, tiers.remote);
		if (gfp & __GFP_HIGH || node_room(node, cache_is_room()))
			page = alloc_pages_node(node, gfp | zone_flags(node), 0);
		if (page) {
			WRITE_ONCE(last, node);
			return page;
		}
	}
	return NULL;
}

static struct page *take_spare(void)
{
	struct page *page;

	spin_lock(&spare_lock);
	page = list_first_entry_or_null(&spares, struct page, lru);
	if (page) {
		list_del(&page->lru);
		WRITE_ONCE(nr_spares, nr_spares - 1);
	}
	spin_unlock(&spare_lock);
	return page;
}

/* A fault frees one page of the pool and fills another, so a few are kept. Does not sleep. */
void backing_give(struct page *page)
{
	bool kept;

	spin_lock(&spare_lock);
	kept = nr_spares < MAX_SPARES;
	if (kept) {
		list_add(&page->lru, &spares);
		WRITE_ONCE(nr_spares, nr_spares + 1);
	}
	spin_unlock(&spare_lock);
	if (!kept)
		__free_page(page);
}

static void evict(struct work_struct *work)
{
	for (int i = 0; i < MAX_SPARES / 4; i++) {
		struct page *page = take_remote(GFP_EVICT & ~__GFP_FS);

		if (!page) {
			WRITE_ONCE(starved_until, jiffies + STARVED_JIFFIES);
			break;
		}
		backing_give(page);
		cond_resched();
	}
	atomic_inc_return(&evictions);
	wake_up_all(&evicted);
}

static DECLARE_WORK(eviction, evict);

/* May sleep. Returns NULL if the tier is full. The page holds what its last owner left. */
struct page *backing_take(void)
{
	long patience = PATIENCE_JIFFIES;

	while (patience) {
		int seen = atomic_read_acquire(&evictions);
		struct page *page = take_spare() ?: take_remote(GFP_TAKE);

		if (page)
			return page;
		if (!backing_room())
			break;
		queue_work(evictor, &eviction);
		patience =
			wait_event_timeout(evicted, atomic_read(&evictions) != seen, patience - 1);
	}
	/* Reclaim was told a moment ago that there is room for this page. */
	return current->flags & PF_MEMALLOC ? take_remote(GFP_TAKE | __GFP_HIGH) : NULL;
}

int backing_start(void)
{
	int error;

	evictor = alloc_workqueue(KBUILD_MODNAME "_pool", WQ_UNBOUND | WQ_MEM_RECLAIM, 1);
	if (!evictor)
		return -ENOMEM;
	error = register_memory_notifier(&memory_notifier);
	if (error)
		destroy_workqueue(evictor);
	return error;
}

/* Call once no request is left. */
void backing_stop(void)
{
	struct page *page;

	destroy_workqueue(evictor);
	while ((page = take_spare()))
		__free_page(page);
	unregister_memory_notifier(&memory_notifier);
}

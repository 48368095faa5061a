/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything that differs between the supported kernels. A choice rests on one of the kernel's own
 * macros, or on a HAVE_ from feature_tests.c; never on a version number.
 */
#ifndef TIEREMU_COMPAT_H
#define TIEREMU_COMPAT_H

#include <linux/blkdev.h>
#include <linux/hrtimer.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/coredump.h>
#include <linux/swap.h>
#include <linux/workqueue.h>

#include "have.h"

#ifdef HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>
#endif
#ifdef HAVE_HRTIMER_BASES
#include <linux/hrtimer_bases.h>
#endif

/*
 * The page allocator's entry, newest name first. Each begins with (gfp, order, preferred node, node
 * mask). A kernel may keep an older name that faults no longer pass through.
 */
#define ALLOCATOR_ENTRIES "__alloc_frozen_pages_noprof", "__alloc_pages_noprof", "__alloc_pages"

/* A kernel that is built without PTI never takes the branch that needs this. */
#ifndef X86_CR3_PTI_PCID_USER_BIT
#define X86_CR3_PTI_PCID_USER_BIT 11
#endif

static inline bool page_is_swap_backed(struct page *page)
{
#ifdef page_folio
	return folio_test_swapbacked(page_folio(page));
#else
	return PageSwapBacked(page);
#endif
}

static inline struct mem_cgroup *memcg_of_page(struct page *page)
{
#ifdef page_folio
	return folio_memcg(page_folio(page));
#else
	return page_memcg(page);
#endif
}

/* With lazy preemption, need_resched() does not tell of most tasks that wait for the CPU. */
static inline bool cpu_is_wanted(void)
{
#ifdef CONFIG_ARCH_HAS_PREEMPT_LAZY
	if (test_thread_flag(TIF_NEED_RESCHED_LAZY))
		return true;
#endif
	return need_resched();
}

/* What gives a page its slot in swap, newest name first. Each takes the page or its folio. */
#define SWAP_ALLOCATION_ENTRIES "folio_alloc_swap", "get_swap_page"

/* Only the allocator that has scan_swap_map_slots() is steered. */
/* The code that names these two is never reached without it. */
#if !defined(HAVE_SWAP_SLOT_SEARCH) && !defined(SWAP_HAS_CACHE)
#define SWAP_HAS_CACHE 0
#endif
#if !defined(HAVE_SWAP_SLOT_SEARCH) && !defined(SWAP_BATCH)
#define SWAP_BATCH 0
#endif

static inline long swap_free_slots(struct swap_info_struct *device)
{
#ifdef HAVE_SWAP_SLOT_SEARCH
	return (long)READ_ONCE(device->pages) - READ_ONCE(device->inuse_pages);
#else
	return 0;
#endif
}

/* These are in neither the RSS nor, at the lowest level, the page tables. */
static inline unsigned long mm_hugetlb_pages(struct mm_struct *mm)
{
#ifdef CONFIG_HUGETLB_PAGE
	return atomic_long_read(&mm->hugetlb_usage);
#else
	return 0;
#endif
}

/* Whether the current task's owner may dump and trace it. */
static inline bool current_is_dumpable(void)
{
#ifdef HAVE_EXEC_STATE
	bool dumpable;

	rcu_read_lock();
	dumpable = READ_ONCE(rcu_dereference(current->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
	rcu_read_unlock();
	return dumpable;
#else
	return get_dumpable(current->mm) == SUID_DUMP_USER;
#endif
}

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

/* What follows the two tasks in a probe of sched_switch. */
#ifdef HAVE_SWITCH_PREV_STATE
#define SWITCH_STATE_PARAMETER , unsigned int prev_state
#else
#define SWITCH_STATE_PARAMETER
#endif

#ifdef BLK_OPEN_READ
#define BLOCK_OPEN_PARAMETERS struct gendisk *disk, blk_mode_t mode
#define BLOCK_OPEN_DISK disk
#else
#define BLOCK_OPEN_PARAMETERS struct block_device *bdev, fmode_t mode
#define BLOCK_OPEN_DISK (bdev->bd_disk)
#endif

#ifdef HAVE_VOID_SUBMIT_BIO
#define SUBMIT_BIO_TYPE void
#define SUBMIT_BIO_DONE
#else
#define SUBMIT_BIO_TYPE blk_qc_t
#define SUBMIT_BIO_DONE BLK_QC_T_NONE
#endif

/* Swap knows a synchronous device by a feature, before that by a flag, and first by ->rw_page. */
#if !defined(BLK_FEAT_SYNCHRONOUS) && !defined(QUEUE_FLAG_SYNCHRONOUS)
#define HAVE_RW_PAGE
#endif

#ifdef HAVE_ENUM_REQ_OP
#define RW_PAGE_OP enum req_op
#else
#define RW_PAGE_OP unsigned int
#endif

#ifdef GENHD_FL_NO_PART_SCAN
#define GENHD_FL_NO_PART GENHD_FL_NO_PART_SCAN
#endif

#ifndef HAVE_DISK_OPENERS
static inline unsigned int disk_openers(struct gendisk *disk)
{
	return disk->part0->bd_openers;
}
#endif

/* With blocks of one page. Returns an ERR_PTR() on failure. */
static inline struct gendisk *alloc_synchronous_disk(void)
{
#ifdef HAVE_BLK_ALLOC_DISK_LIMITS
	struct queue_limits limits = {
		.logical_block_size = PAGE_SIZE,
#ifdef BLK_FEAT_SYNCHRONOUS
		.features = BLK_FEAT_SYNCHRONOUS,
#endif
	};
	struct gendisk *disk = blk_alloc_disk(&limits, NUMA_NO_NODE);

	if (IS_ERR(disk))
		return disk;
#else
	struct gendisk *disk = blk_alloc_disk(NUMA_NO_NODE);

	if (IS_ERR_OR_NULL(disk))
		return ERR_PTR(-ENOMEM);
	blk_queue_logical_block_size(disk->queue, PAGE_SIZE);
#endif
#ifdef QUEUE_FLAG_NONROT
	blk_queue_flag_set(QUEUE_FLAG_NONROT, disk->queue);
#endif
#ifdef QUEUE_FLAG_SYNCHRONOUS
	blk_queue_flag_set(QUEUE_FLAG_SYNCHRONOUS, disk->queue);
#endif
	return disk;
}

/* Undoes alloc_synchronous_disk(). */
static inline void free_synchronous_disk(struct gendisk *disk)
{
#ifdef HAVE_BLK_CLEANUP_DISK
	blk_cleanup_disk(disk);
#else
	put_disk(disk);
#endif
}

#endif

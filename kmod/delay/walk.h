/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The page tables of the current task, for the timer, on a thread that was in user mode. With
 * interrupts off, as in GUP-fast, none of them can be freed. Keep only addresses between ticks.
 */
#ifndef TIEREMU_WALK_H
#define TIEREMU_WALK_H

#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <asm/invpcid.h>
#include <asm/tlbflush.h>

#include "core/mechanism.h"

/* The entry at which the way to an address ends: a PTE, a huge page's, or one that is absent. */
struct leaf {
	unsigned long *entry;
	/* What it held, and the bytes that it stands for. */
	unsigned long value;
	unsigned long size;
};

struct leaf find_leaf(unsigned long address);
/*
 * Moves @address over holes, and says whether it came to a page table or a huge page. If so, @end,
 * unless NULL, is put after that and any neighbours. Each entry that is read takes one of @budget.
 */
bool skip_holes(unsigned long *address, unsigned long *end, int *budget);

/* The PTE for @address, and those after it; or NULL. */
static inline pte_t *find_ptes(unsigned long address)
{
	struct leaf leaf = find_leaf(address);

	return leaf.size == PAGE_SIZE ? (pte_t *)leaf.entry : NULL;
}

static inline bool is_huge(const struct leaf *leaf)
{
	return leaf->size > PAGE_SIZE && leaf->value & _PAGE_PRESENT;
}

/* As change_accessed(). It does nothing if the page has been split or moved since it was found. */
static inline bool change_huge_accessed(const struct leaf *huge, unsigned long to)
{
	return (huge->value & _PAGE_ACCESSED) != to &&
	       cmpxchg(huge->entry, huge->value, huge->value ^ _PAGE_ACCESSED) == huge->value;
}

/* NUMA_NO_NODE for anything but ordinary memory. */
static inline int node_of_pfn(unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);

	return page ? page_to_nid(page) : NUMA_NO_NODE;
}

static inline bool is_remote(int node)
{
	return node != NUMA_NO_NODE && node_isset(node, tiers.remote);
}

/*
 * Sets the accessed bit of a present entry to @to, and says whether that changed it. This tests the
 * raw present bit: in a swap or PROT_NONE entry, the accessed bit means something else.
 */
static inline bool change_accessed(pte_t *entry, pteval_t to)
{
	pteval_t old = READ_ONCE(entry->pte);

	if ((old & (_PAGE_PRESENT | _PAGE_SPECIAL)) != _PAGE_PRESENT ||
	    (old & _PAGE_ACCESSED) == to)
		return false;
	return cmpxchg(&entry->pte, old, old ^ _PAGE_ACCESSED) == old;
}

/* With PTI, user mode runs under a second PCID, which INVLPG here does not reach. */
static inline bool has_user_pcid(void)
{
	return cpu_feature_enabled(X86_FEATURE_PTI) && cpu_feature_enabled(X86_FEATURE_PCID);
}

static inline bool can_flush_page(void)
{
	return !has_user_pcid() || cpu_feature_enabled(X86_FEATURE_INVPCID);
}

/* On this CPU. Returns false if there is no way to. */
static inline bool flush_whole_tlb(void)
{
	if (cpu_feature_enabled(X86_FEATURE_INVPCID))
		invpcid_flush_all_nonglobals();
	else if (__is_defined(HAVE_FLUSH_TLB_ALL))
		__flush_tlb_all();
	else
		return false;
	return true;
}

/* For a CPU that cannot do flush_page(). With neither, the load fails. */
static inline bool flushed_all_pages(void)
{
	return !can_flush_page() && flush_whole_tlb();
}

static inline void flush_page(unsigned long address)
{
	if (has_user_pcid())
		invpcid_flush_one((__read_cr3() & X86_CR3_PCID_MASK) |
					  BIT(X86_CR3_PTI_PCID_USER_BIT),
				  address);
	else
		asm volatile("invlpg (%0)" : : "r"(address) : "memory");
}

#endif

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

#include "tieremu.h"

/* The PUD entry for @address, or NULL. Each level is read once, and descended from the copy. */
static inline pud_t *find_pud(unsigned long address)
{
	pgd_t *pgdp = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;

	if (!(pgd_val(pgd) & _PAGE_PRESENT))
		return NULL;
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (!(p4d_val(p4d) & _PAGE_PRESENT))
		return NULL;
	return pud_offset_lockless(p4dp, p4d, address);
}

/* The PMD entry for @address, or NULL. @pud gets the entry above it. */
static inline pmd_t *find_pmd(unsigned long address, pud_t *pud)
{
	pud_t *pudp = find_pud(address);

	*pud = pudp ? READ_ONCE(*pudp) : __pud(0);
	if ((pud_val(*pud) & (_PAGE_PRESENT | _PAGE_PSE)) != _PAGE_PRESENT)
		return NULL;
	return pmd_offset_lockless(pudp, *pud, address);
}

/* The PTE for @address, or NULL. @pmd gets the entry above it. */
static inline pte_t *find_ptes(unsigned long address, pmd_t *pmd)
{
	pud_t pud;
	pmd_t *pmdp = find_pmd(address, &pud);

	*pmd = pmdp ? READ_ONCE(*pmdp) : __pmd(0);
	if ((pmd_val(*pmd) & (_PAGE_PRESENT | _PAGE_PSE)) != _PAGE_PRESENT)
		return NULL;
	return pte_offset_kernel(pmd, address);
}

struct huge_page {
	unsigned long *entry;
	/* What the entry held. */
	unsigned long value;
	unsigned long size;
};

static inline bool find_huge(unsigned long address, struct huge_page *huge)
{
	pud_t pud;
	pmd_t *pmdp = find_pmd(address, &pud);

	huge->entry = pmdp ? (unsigned long *)pmdp : (unsigned long *)find_pud(address);
	huge->value = huge->entry ? READ_ONCE(*huge->entry) : 0;
	huge->size = pmdp ? PMD_SIZE : PUD_SIZE;
	return (huge->value & (_PAGE_PRESENT | _PAGE_PSE)) == (_PAGE_PRESENT | _PAGE_PSE);
}

/* As change_accessed(). It does nothing if the page has been split or moved since it was found. */
static inline bool change_huge_accessed(const struct huge_page *huge, unsigned long to)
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

// SPDX-License-Identifier: GPL-2.0
#include "delay/walk.h"

#define LEVEL_BITS (PUD_SHIFT - PMD_SHIFT)

struct leaf find_leaf(unsigned long address)
{
	unsigned long *table = (unsigned long *)current->mm->pgd;

	for (unsigned int shift = PGDIR_SHIFT;; shift -= LEVEL_BITS) {
		unsigned long *entry = table + (address >> shift) % PTRS_PER_PTE;
		/* Read once, and descended from the copy. */
		unsigned long value = READ_ONCE(*entry);

		if (shift == PAGE_SHIFT || (value & (_PAGE_PRESENT | _PAGE_PSE)) != _PAGE_PRESENT)
			return (struct leaf){ entry, value, BIT(shift) };
		table = __va(value & PTE_PFN_MASK);
	}
}

static bool maps_pages(unsigned long entry, unsigned int shift)
{
	return entry & _PAGE_PRESENT && (shift == PMD_SHIFT || entry & _PAGE_PSE);
}

/* In a table whose entries each map 2^@shift bytes. At most four deep. */
static bool search(unsigned long *address, unsigned long *end, const unsigned long *table,
		   unsigned int shift, int *budget)
{
	unsigned int i = (*address >> shift) % PTRS_PER_PTE;

	for (; i < PTRS_PER_PTE && *address < TASK_SIZE_MAX && (*budget)-- > 0; i++) {
		unsigned long entry = READ_ONCE(table[i]),
			      next = round_up(*address + 1, BIT(shift));

		if (maps_pages(entry, shift)) {
			while (end && ++i < PTRS_PER_PTE &&
			       maps_pages(READ_ONCE(table[i]), shift) && (*budget)-- > 0)
				next += BIT(shift);
			if (end)
				*end = next;
			return true;
		}
		if (!(entry & _PAGE_PRESENT))
			*address = next;
		else if (search(address, end, __va(entry & PTE_PFN_MASK), shift - LEVEL_BITS,
				budget))
			return true;
	}
	return false;
}

bool skip_holes(unsigned long *address, unsigned long *end, int *budget)
{
	return search(address, end, (const unsigned long *)current->mm->pgd, PGDIR_SHIFT, budget);
}

static int __init check_machine(void)
{
	if (cpu_feature_enabled(X86_FEATURE_XENPV)) {
		pr_err("a Xen PV guest cannot write its page tables; use an HVM or PVH guest\n");
		return -EOPNOTSUPP;
	}
	if (!can_flush_page() && !__is_defined(HAVE_FLUSH_TLB_ALL)) {
		pr_err("this kernel lets no module flush the TLB under PTI on a CPU with no INVPCID; boot with nopcid\n");
		return -EOPNOTSUPP;
	}
	return 0;
}

MECHANISM(walk) = { .init = check_machine };

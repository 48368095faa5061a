// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/notes.h"

#define PAGE_BYTES 4096

static int set_policy(const struct note *range, int mode, const unsigned long *nodes, int flags)
{
	unsigned long bits = nodes ? 64 * MAILBOX_NODE_WORDS + 1 : 0;

	return syscall(SYS_mbind, range->address, range->bytes, mode, nodes, bits, flags) ? errno
											  : 0;
}

/* Bound first, so that it is not among the pages that leave to make way for it. */
static int keep_local(struct note *range, const unsigned long *nodes)
{
	int error = set_policy(range, MPOL_BIND, nodes, 0) ?: tieremu_ask(range);

	if (error) {
		set_policy(range, MPOL_DEFAULT, NULL, 0);
		return error;
	}
	/* Moved last: the module cannot see that a huge page is bound, and may send it away. */
	madvise((void *)range->address, range->bytes, MADV_POPULATE_WRITE);
	error = set_policy(range, MPOL_BIND, nodes, MPOL_MF_MOVE);
	/* Other threads may have taken some of the room meanwhile. */
	range->bytes = 0;
	tieremu_ask(range);
	return error;
}

static int bind_pages(struct note *range, enum tieremu_tier tier)
{
	const unsigned long *nodes = tieremu_mailbox->nodes[tier == TIEREMU_REMOTE];
	unsigned long any = 0;

	if (tier == TIEREMU_ANY)
		return set_policy(range, MPOL_DEFAULT, NULL, 0);
	for (int i = 0; i < MAILBOX_NODE_WORDS; i++)
		any |= nodes[i];
	if (!any)
		return ENOTSUP;
	tieremu_mailbox->has_placed = true;
	/* Only preferred: a full remote tier must not end the program. */
	return tier == TIEREMU_LOCAL ? keep_local(range, nodes)
				     : set_policy(range, MPOL_PREFERRED_MANY, nodes, MPOL_MF_MOVE);
}

int tieremu_bind(void *object, size_t bytes, enum tieremu_tier tier)
{
	uintptr_t start = ((uintptr_t)object + PAGE_BYTES - 1) & -PAGE_BYTES;
	uintptr_t end = ((uintptr_t)object + bytes) & -PAGE_BYTES;
	struct note range = { .kind = NOTE_MAKE_WAY, .address = start, .bytes = end - start };
	int saved = errno, error;

	if ((unsigned int)tier > TIEREMU_REMOTE || bytes > UINTPTR_MAX - (uintptr_t)object)
		return EINVAL;
	if (!tieremu_mailbox)
		return ENOTSUP;
	error = end > start ? bind_pages(&range, tier) : 0;
	errno = saved;
	return error;
}

// SPDX-License-Identifier: MIT
#include "rmap/client/calls/ranges.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "rmap/client/core/guard.h"
#include "rmap/client/core/next.h"
#include "rmap/client/pager/pager.h"
#include "rmap/client/pager/residence.h"
#include "rmap/client/regions/lifetime.h"

#define EACH(of) of(madvise)
STAND_IN_FRONT_OF(EACH)

/* Since Linux 5.18, and so not in every header. */
#define DONTNEED_LOCKED 24

size_t whole_pages(size_t bytes)
{
	return roundup(bytes, PAGE_BYTES);
}

struct region *region_in(const void *start, size_t bytes)
{
	return own_code ? NULL : table_find(start, bytes);
}

void surrender_all_in(const char *start, size_t bytes)
{
	struct region *region = region_in(start, bytes);
	const char *end = start + bytes;

	if (!region)
		return;
	GUARDED;
	while (start < end && (region = table_find(start, end - start))) {
		start = region->base + region->bytes;
		region_surrender(region);
		/* free() still has to know one that came from the heap. */
		if (!region->mapped_end)
			continue;
		munmap(region->base, region->mapped_start - region->base);
		munmap(region->mapped_end, start - region->mapped_end);
		region_disown(region);
	}
}

bool lies_within(const struct region *region, const char *start, size_t bytes)
{
	return region && !region->plain && (uintptr_t)start % PAGE_BYTES == 0 &&
	       start >= region->base && bytes <= (size_t)(region->base + region->bytes - start);
}

struct run discard(struct region *region, const char *start, const char *end)
{
	size_t first = howmany((size_t)(start - region->base), chunk_bytes_of(region));
	size_t last = (end - region->base) / chunk_bytes_of(region);
	struct run run = { region, first, last > first ? last - first : 0 };

	if (!region->mapped_end || region->pinned_bytes)
		run.count = 0;
	if (run.count) {
		pager_lock();
		residence_discard(run);
		pager_unlock();
	}
	return run;
}

static struct run discard_guarded(struct region *region, const char *start, const char *end)
{
	GUARDED;

	return discard(region, start, end);
}

void make_zeros(struct region *region, char *start, char *end)
{
	struct run gone = discard_guarded(region, start, end);
	char *rest = gone.count ? run_start(gone) + run_bytes(gone) : end;

	memset(start, 0, (gone.count ? run_start(gone) : end) - start);
	memset(rest, 0, end - rest);
}

int madvise(void *start, size_t bytes, int advice)
{
	struct region *region = region_in(start, bytes);

	/* Advice on huge pages, read-ahead and so on has no bearing on a region. */
	if (lies_within(region, start, bytes) && advice != MADV_DOFORK &&
	    advice != MADV_WIPEONFORK) {
		if ((advice == MADV_DONTNEED || advice == DONTNEED_LOCKED || advice == MADV_FREE) &&
		    !region->read_only)
			make_zeros(region, start, (char *)start + whole_pages(bytes));
		return 0;
	}
	if (advice != MADV_HUGEPAGE)
		surrender_all_in(start, bytes);
	return NEXT(madvise)(start, bytes, advice);
}

// SPDX-License-Identifier: MIT
/*
 * Large anonymous mappings go to the servers too. Where the program then does to one what a region
 * cannot follow, the region is surrendered: it becomes ordinary memory, and the call goes on.
 */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "rmap/client/calls/ranges.h"
#include "rmap/client/core/next.h"
#include "rmap/client/regions/lifetime.h"
#include "rmap/preload/large.h"

#define EACH(of) of(mmap) of(munmap) of(mremap) of(mprotect) of(mlock)
STAND_IN_FRONT_OF(EACH)

#define HARMLESS_FLAGS (MAP_NORESERVE | MAP_POPULATE | MAP_NONBLOCK)

/* Another allocator maps its arenas with its locks held, and the pager would allocate from them. */
static bool heap_is_glibcs;

__attribute__((constructor)) static void look_at_heap(void)
{
	Dl_info own, used;

	heap_is_glibcs = dlsym(RTLD_NEXT, "malloc") == dlsym(RTLD_NEXT, "__libc_malloc") &&
			 dladdr(&heap_is_glibcs, &own) &&
			 dladdr(dlsym(RTLD_DEFAULT, "free"), &used) &&
			 own.dli_fbase == used.dli_fbase;
}

static void *set_mapped(struct region *region, size_t bytes)
{
	region->mapped_start = region->base;
	region->mapped_end = region->base + whole_pages(bytes);
	return region->base;
}

void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	struct region *region;

	if (flags & MAP_FIXED)
		surrender_all_in(address, bytes);
	if (!is_large(bytes) || !heap_is_glibcs || address ||
	    protection != (PROT_READ | PROT_WRITE) ||
	    (flags & ~HARMLESS_FLAGS) != (MAP_PRIVATE | MAP_ANONYMOUS))
		return NEXT(mmap)(address, bytes, protection, flags, fd, offset);
	region = large_region(bytes, 0);
	return region ? set_mapped(region, bytes) : MAP_FAILED;
}

typeof(mmap64) mmap64 __attribute__((alias("mmap")));

/*
 * Allocators trim a mapping to align it. The addresses stay the region's until all has gone, which
 * another thread may bring about until the guard is taken.
 */
static bool trim(char *start, size_t bytes)
{
	GUARDED;
	struct region *region = table_find(start, bytes);
	char *end = start + whole_pages(bytes);

	if (!lies_within(region, start, bytes) || !region->mapped_end ||
	    (start > region->mapped_start && end < region->mapped_end))
		return false;
	if (start <= region->mapped_start && end >= region->mapped_end) {
		region_destroy(region);
		return true;
	}
	if (start <= region->mapped_start)
		region->mapped_start = MAX(region->mapped_start, end);
	else
		region->mapped_end = MIN(region->mapped_end, start);
	discard(region, start, end);
	return true;
}

int munmap(void *start, size_t bytes)
{
	if (region_in(start, bytes) && trim(start, bytes))
		return 0;
	surrender_all_in(start, bytes);
	return NEXT(munmap)(start, bytes);
}

static void *grow(struct region *region, size_t bytes)
{
	char *moved;

	/* What was trimmed off may still hold data. */
	make_zeros(region, region->mapped_end,
		   region->base + MIN(whole_pages(bytes), region->bytes));
	moved = bytes <= region->bytes ? region->base : rmap_realloc(region->base, bytes);
	if (moved)
		return set_mapped(table_find(moved, 1), bytes);
	large_complain(bytes);
	return MAP_FAILED;
}

void *mremap(void *start, size_t old_bytes, size_t bytes, int flags, ...)
{
	struct region *region = region_in(start, old_bytes);
	void *target = NULL;
	va_list more;

	if (lies_within(region, start, old_bytes) && start == region->base &&
	    start == region->mapped_start &&
	    (char *)start + whole_pages(old_bytes) == region->mapped_end && bytes &&
	    bytes <= REGION_MAX_BYTES && !(flags & ~MREMAP_MAYMOVE)) {
		if (bytes <= whole_pages(old_bytes)) {
			trim((char *)start + whole_pages(bytes),
			     whole_pages(old_bytes) - whole_pages(bytes));
			return start;
		}
		if (flags)
			return grow(region, bytes);
	}
	va_start(more, flags);
	if (flags & MREMAP_FIXED)
		target = va_arg(more, void *);
	va_end(more);
	surrender_all_in(start, old_bytes);
	surrender_all_in(target, target ? bytes : 0);
	return NEXT(mremap)(start, old_bytes, bytes, flags, target);
}

int mprotect(void *start, size_t bytes, int protection)
{
	const struct region *region = region_in(start, bytes);

	if (region && region->read_only && !region->plain && protection & PROT_WRITE) {
		errno = EACCES;
		return -1;
	}
	if (protection != (PROT_READ | PROT_WRITE))
		surrender_all_in(start, bytes);
	return NEXT(mprotect)(start, bytes, protection);
}

int mlock(const void *start, size_t bytes)
{
	/* glibc declares that nothing is read there, so GCC 14 takes a pointer to it for a fault.
	 */
	volatile uintptr_t address = (uintptr_t)start;

	surrender_all_in((const char *)address, bytes);
	return NEXT(mlock)(start, bytes);
}

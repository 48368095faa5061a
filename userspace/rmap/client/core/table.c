// SPDX-License-Identifier: MIT
/* Each read(), write() and free() of the program asks here, perhaps from a signal handler. */
#include <stdatomic.h>
#include <sched.h>

#include "rmap/client/core/region.h"
#include "rmap/wire/refuse.h"

#define PEEK(value) atomic_load_explicit(&(value), memory_order_acquire)
#define POKE(value, to) atomic_store_explicit(&(value), to, memory_order_release)

/* From the highest address down, as the kernel gives them out, so that most are added last. */
static struct entry {
	_Atomic uintptr_t start, end;
	_Atomic(struct region *) region;
} entries[REGIONS_MAX];
static _Atomic size_t count;
/* Odd during a change. */
static _Atomic unsigned long version;

static size_t count_ending_above(uintptr_t address)
{
	size_t low = 0, high = PEEK(count);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (PEEK(entries[middle].end) > address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct region *table_find(const void *start, size_t bytes)
{
	uintptr_t address = (uintptr_t)start;

	for (;; sched_yield()) {
		unsigned long seen = PEEK(version);
		size_t above = count_ending_above(address);
		struct region *region = NULL;

		if (above && bytes) {
			uintptr_t base = PEEK(entries[above - 1].start);

			if (base <= address || base - address < bytes)
				region = PEEK(entries[above - 1].region);
		}
		if (seen % 2 == 0 && seen == PEEK(version))
			return region;
	}
}

static void put(size_t place, struct region *region, uintptr_t start, uintptr_t end)
{
	POKE(entries[place].region, region);
	POKE(entries[place].start, start);
	POKE(entries[place].end, end);
}

static void move(size_t to, size_t from)
{
	put(to, PEEK(entries[from].region), PEEK(entries[from].start), PEEK(entries[from].end));
}

int table_add(struct region *region)
{
	uintptr_t start = (uintptr_t)region->base;
	size_t place = count_ending_above(start);

	if (count == REGIONS_MAX)
		return refuse(ENOMEM, "a process may have %d regions; use fewer and larger ones",
			      REGIONS_MAX);
	version++;
	for (size_t i = count; i > place; i--)
		move(i, i - 1);
	put(place, region, start, start + region->bytes);
	count++;
	version++;
	return 0;
}

void table_remove(const struct region *region)
{
	size_t place = count_ending_above((uintptr_t)region->base) - 1, last = count - 1;

	version++;
	for (size_t i = place; i < last; i++)
		move(i, i + 1);
	count--;
	version++;
}

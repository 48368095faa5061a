// SPDX-License-Identifier: MIT
#include "patterns/heap.h"

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

void *heap_checked(void *array, const char *what)
{
	if (!array)
		record_error("cannot allocate %s: %m", what);
	return array;
}

int heap_has_room(uint64_t bytes)
{
	uint64_t memory_kib, swap_kib = 0, room;
	char text[4096];

	/* Without procfs, malloc() is the only judge. */
	if (read_text("/proc/meminfo", text, sizeof(text)) ||
	    !find_field(text, "MemAvailable", &memory_kib))
		return 0;
	find_field(text, "SwapFree", &swap_kib);
	room = (memory_kib + swap_kib) * KIB;
	if (bytes > room)
		return fail("the arrays need %s, and %s of memory and swap is free",
			    size_text(bytes).s, size_text(room).s);
	return 0;
}

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/tiers.h"
#include "lbench/array.h"
#include "lbench/kernel.h"
#include "lbench/stop.h"

#define BLOCKS_BETWEEN_STOP_CHECKS 64

/* Checked first, since a fault on a full node wakes the OOM killer, which may choose the job. */
static int check_room(const struct site *site)
{
	uint64_t share = site->size_bytes / idset_count(&site->nodes);

	idset_for_each(node, &site->nodes) {
		struct idset one = idset_of(node);
		uint64_t room;

		room = memory_of_nodes(&one, "MemFree") + memory_of_nodes(&one, "Inactive(file)") +
		       memory_of_nodes(&one, "Active(file)");
		/* The rest is for the kernel's watermarks and the page tables. */
		room -= room / 8;
		if (share > room)
			return fail("node %d has room for %s, not %s; give a smaller --size", node,
				    size_text(room).s, size_text(share).s);
	}
	return 0;
}

static int bind_to_nodes(void *start, const struct site *site)
{
	int policy = idset_count(&site->nodes) > 1 ? MPOL_INTERLEAVE : MPOL_BIND;

	if (mbind(start, site->size_bytes, policy, site->nodes.words, IDSET_MAX, 0) == 0)
		return 0;
	/* Containers often forbid mbind(), and with one node it has nothing to decide. */
	if (errno == EPERM && numa_max_node() == 0)
		return 0;
	return fail("cannot place memory on node %s: %m; check this cgroup's cpuset.mems",
		    idset_text(&site->nodes).s);
}

static void fill(const struct array *array)
{
	for (size_t block = 0; block < array->blocks; block++) {
		if (block % BLOCKS_BETWEEN_STOP_CHECKS == 0 && stop_requested())
			return;
		for (size_t i = 0; i < BLOCK_ELEMENTS; i++)
			array->elements[block * BLOCK_ELEMENTS + i] = KERNEL_FIRST_VALUE;
	}
}

int array_create(struct array *array, const struct site *site)
{
	void *start;

	if (check_room(site))
		return -1;
	start = mmap(NULL, site->size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (start == MAP_FAILED)
		return fail("cannot map %s: %m; give a smaller --size",
			    size_text(site->size_bytes).s);
	/* Or page tables could not sense its traffic for the modelled link. */
	madvise(start, site->size_bytes, MADV_NOHUGEPAGE);
	*array = (struct array){ start, site->size_bytes / BLOCK_BYTES };
	if (bind_to_nodes(start, site)) {
		array_destroy(array);
		return -1;
	}
	/* Starting a collector would otherwise write-protect every page in mid-measurement. */
	madvise(start, site->size_bytes, MADV_DONTFORK);
	fill(array);
	return 0;
}

void array_destroy(struct array *array)
{
	munmap(array->elements, array->blocks * BLOCK_BYTES);
}

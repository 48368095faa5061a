// SPDX-License-Identifier: MIT
#include "rmap/server/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/units.h"
#include "rmap/wire/refuse.h"

#define FILE_BYTES (UINT64_C(1) << 62)
#define SWEEP_BYTES (16 * MIB)

int store_open(struct store *store, uint64_t size)
{
	/* An offset of 0 stands for none. */
	*store = (struct store){ .fd = memfd_create("rmap", MFD_CLOEXEC),
				 .size = size,
				 .end = PAGE_BYTES };
	if (store->fd < 0 || ftruncate(store->fd, FILE_BYTES))
		return fail("cannot make a file in memory: %m; lift 'ulimit -f'");
	return 0;
}

void store_close(struct store *store)
{
	while (store->shared)
		store_unlink(store, store->shared->name);
	while (store_sweep(store))
		continue;
	close(store->fd);
}

struct extent *store_reserve(struct store *store, uint64_t bytes)
{
	struct extent *extent;

	if (bytes % PAGE_BYTES) {
		set_refusal(EINVAL, "a region is made of whole pages");
		return NULL;
	}
	if (bytes > store->size - store->reserved) {
		set_refusal(
			ENOMEM,
			"it has %s free of %s, and %s was asked of it; give it a larger --size, or add a server",
			size_text(store->size - store->reserved).s, size_text(store->size).s,
			size_text(bytes).s);
		return NULL;
	}
	if (bytes > FILE_BYTES - store->end) {
		set_refusal(ENOMEM, "it has given out 4 EiB since it started; restart it");
		return NULL;
	}
	extent = allocate(1, sizeof(*extent));
	*extent = (struct extent){ .offset = store->end, .bytes = bytes, .holders = 1 };
	store->end += bytes;
	store->reserved += bytes;
	return extent;
}

void store_release(struct store *store, struct extent *extent)
{
	if (--extent->holders)
		return;
	store->reserved -= extent->bytes;
	extent->next = store->dropped;
	store->dropped = extent;
}

struct extent *store_find(const struct store *store, const char *name)
{
	for (struct extent *extent = store->shared; extent; extent = extent->next)
		if (strcmp(extent->name, name) == 0)
			return extent;
	set_refusal(ENOENT, "no region is shared as '%.100s'; wait for rmap_share()", name);
	return NULL;
}

int store_share(struct store *store, struct extent *extent, const char *name,
		const struct shape *shape)
{
	if (extent->name || !*name)
		return refuse(EINVAL, "a shared region has one name, which is not empty");
	if (store_find(store, name))
		return refuse(EEXIST,
			      "the name '%.100s' is taken; choose another, or rmap_unlink() it",
			      name);
	if (store->shared_count == SHARED_MAX)
		return refuse(ENOSPC, "it has %d shared regions; rmap_unlink() some", SHARED_MAX);
	extent->name = allocate(1, strlen(name) + 1);
	memcpy(extent->name, name, strlen(name) + 1);
	extent->shape = *shape;
	extent->holders++;
	extent->next = store->shared;
	store->shared = extent;
	store->shared_count++;
	return 0;
}

int store_unlink(struct store *store, const char *name)
{
	struct extent *extent = store_find(store, name), **link = &store->shared;

	if (!extent)
		return -1;
	while (*link != extent)
		link = &(*link)->next;
	*link = extent->next;
	store->shared_count--;
	free(extent->name);
	extent->name = NULL;
	store_release(store, extent);
	return 0;
}

bool store_sweep(struct store *store)
{
	struct extent *extent = store->dropped;
	uint64_t end, start;

	if (!extent)
		return false;
	end = extent->offset + extent->bytes;
	/* With no data further on, this is -1, and so past the end too. */
	start = lseek(store->fd, extent->offset, SEEK_DATA);
	if (start < end) {
		extent->offset = MIN(start + SWEEP_BYTES, end);
		extent->bytes = end - extent->offset;
		fallocate(store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start,
			  extent->offset - start);
	} else {
		store->dropped = extent->next;
		free(extent);
	}
	return store->dropped;
}

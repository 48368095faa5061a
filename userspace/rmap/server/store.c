// SPDX-License-Identifier: MIT
#include "rmap/server/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "rmap/wire/refuse.h"

#define SWEEP_BYTES (16 * MIB)

int store_open(struct store *store, uint64_t size)
{
	int fd = memfd_create("rmap", MFD_CLOEXEC);

	/* An offset of 0 stands for none. */
	*store = (struct store){ .end = PAGE_BYTES };
	if (fd < 0 || ftruncate(fd, STORE_FILE_BYTES))
		return fail("cannot make a file in memory: %m; lift 'ulimit -f'");
	store->ledger = mmap(NULL, sizeof(*store->ledger), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (store->ledger == MAP_FAILED)
		return fail("cannot map its tables: %m; lift 'ulimit -v'");
	store->ledger->fd = fd;
	store->ledger->size = size;
	return 0;
}

void store_close(struct store *store)
{
	while (store->shared)
		store_unlink(store, store->shared->name);
	while (store_sweep(store))
		continue;
	close(store->ledger->fd);
	munmap(store->ledger, sizeof(*store->ledger));
}

static int check_offsets(const struct store *store, uint64_t bytes)
{
	if (bytes > STORE_FILE_BYTES - store->end)
		return refuse(ENOMEM, "it has given out 4 EiB since it started; restart it");
	return 0;
}

static struct extent *new_extent(struct store *store, uint64_t bytes, uint64_t span)
{
	struct extent *extent = allocate(1, sizeof(*extent));

	*extent = (struct extent){ .offset = store->end, .bytes = bytes, .holders = 1 };
	store->end += span;
	return extent;
}

struct extent *store_reserve(struct store *store, uint64_t bytes)
{
	struct ledger *ledger = store->ledger;

	if (bytes % PAGE_BYTES) {
		set_refusal(EINVAL, "a region is made of whole pages");
		return NULL;
	}
	if (bytes <= ledger->size && check_offsets(store, bytes + PAGE_BYTES))
		return NULL;
	if (!ledger_charge(ledger, bytes)) {
		set_refusal(
			ENOMEM,
			"it has %s free of %s, and %s was asked of it; give it a larger --size, or add a server",
			size_text(ledger->size - ledger->reserved).s, size_text(ledger->size).s,
			size_text(bytes).s);
		return NULL;
	}
	/* An empty one needs an offset of its own too. */
	return new_extent(store, bytes, MAX(bytes, PAGE_BYTES));
}

/* With its map. */
static uint64_t span_of_copy(uint64_t bytes)
{
	return bytes + roundup(bytes / PAGE_BYTES + 1, PAGE_BYTES);
}

static void add_layer(struct store *store, struct extent *extent, struct layer *parent)
{
	extent->layer = layer_new(store->ledger, extent->offset, extent->bytes, parent);
	extent->layer->extent = extent;
}

static struct extent *new_child(struct store *store, struct extent *parent)
{
	struct extent *child = new_extent(store, parent->bytes, span_of_copy(parent->bytes));

	add_layer(store, child, parent->layer);
	parent->holders++;
	return child;
}

struct extent *store_copy(struct store *store, struct extent *extent)
{
	struct extent *view, *copy;
	struct layer *newest;

	if (check_offsets(store, 2 * span_of_copy(extent->bytes)))
		return NULL;
	if (store->ledger->layers_in_use + 3 > LAYERS_MAX) {
		set_refusal(ENOMEM, "forked children have too many regions there; add a server");
		return NULL;
	}
	if (!extent->layer)
		add_layer(store, extent, NULL);
	newest = extent->layer->newest_child;
	if (newest && !newest->has_changed)
		return new_child(store, newest->extent);
	view = new_child(store, extent);
	copy = new_child(store, view);
	view->holders--;
	return copy;
}

void store_release(struct store *store, struct extent *extent)
{
	while (extent && !--extent->holders) {
		struct layer *layer = extent->layer;
		struct extent *parent = layer && layer->parent ? layer->parent->extent : NULL;

		if (layer)
			layer_end(store->ledger, layer);
		if (parent)
			extent->bytes = span_of_copy(extent->bytes);
		else
			store->ledger->reserved -= extent->bytes;
		extent->next = store->dropped;
		store->dropped = extent;
		extent = parent;
	}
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
	start = lseek(store->ledger->fd, extent->offset, SEEK_DATA);
	if (start < end) {
		extent->offset = MIN(start + SWEEP_BYTES, end);
		extent->bytes = end - extent->offset;
		fallocate(store->ledger->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start,
			  extent->offset - start);
	} else {
		store->dropped = extent->next;
		free(extent);
	}
	return store->dropped;
}

// SPDX-License-Identifier: MIT
#include "mapped/displaced.h"

#include <fcntl.h>
#include <inttypes.h>
#include <numaif.h>
#include <search.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"

#define WINDOW_PAGES 4096
#define WINDOW_BYTES ((uint64_t)WINDOW_PAGES * SMALL_PAGE_BYTES)

struct moved_file {
	LIST_ENTRY(moved_file) link;
	dev_t device;
	ino_t inode;
	int fd;
	/* A tree of the offsets of the windows in which pages were moved. */
	void *windows;
	bool renewed;
};

struct grown_pool {
	LIST_ENTRY(grown_pool) link;
	int node;
	uint64_t page_bytes;
	uint64_t pages;
};

static struct path pool_file(const struct grown_pool *pool, const char *name)
{
	return path("/sys/devices/system/node/node%d/hugepages/hugepages-%" PRIu64 "kB/%s",
		    pool->node, pool->page_bytes / KIB, name);
}

/* Surplus pages go by themselves, as do those in use that a smaller pool has no room for. */
static uint64_t pool_size(const struct grown_pool *pool)
{
	uint64_t all = 0, surplus = 0;

	read_u64(pool_file(pool, "nr_hugepages").s, &all);
	read_u64(pool_file(pool, "surplus_hugepages").s, &surplus);
	return all - MIN(all, surplus);
}

/* Other jobs may be at it too. The lock is on a file of the node's that only root can open. */
static void resize_pool(struct grown_pool *pool, int64_t change)
{
	int lock = open(path("/sys/devices/system/node/node%d/compact", pool->node).s,
			O_WRONLY | O_CLOEXEC);
	int64_t before;

	flock(lock, LOCK_EX);
	before = pool_size(pool);
	write_text(pool_file(pool, "nr_hugepages").s, "%" PRId64, MAX(before + change, 0));
	pool->pages += pool_size(pool) - before;
	close(lock);
}

/* Each page that moves frees one that the job can take again, so it must end somewhere. */
static bool may_grow(const struct grown_pool *pool, uint64_t pages, const struct tiers *tiers)
{
	uint64_t local = 0, there;

	idset_for_each(node, &tiers->local_nodes) {
		struct grown_pool other = { .node = node, .page_bytes = pool->page_bytes };

		local += read_u64(pool_file(&other, "nr_hugepages").s, &there) ? 0 : there;
	}
	return pool_size(pool) + pages <= 2 * local;
}

/* With no free page there, the kernel would move the pool's own page to that node for good. */
static bool take_huge_pages(struct displaced *displaced, uint64_t page_bytes, int node,
			    uint64_t count)
{
	struct grown_pool *pool;
	uint64_t spare = 0;

	LIST_FOREACH(pool, &displaced->pools, link)
	if (pool->node == node && pool->page_bytes == page_bytes)
		break;
	if (!pool) {
		pool = allocate(1, sizeof(*pool));
		*pool = (struct grown_pool){ .node = node, .page_bytes = page_bytes };
		LIST_INSERT_HEAD(&displaced->pools, pool, link);
	}
	read_u64(pool_file(pool, "free_hugepages").s, &spare);
	if (spare < count && may_grow(pool, count - spare, displaced->tiers))
		resize_pool(pool, count - spare);
	return !read_u64(pool_file(pool, "free_hugepages").s, &spare) && spare >= count;
}

static struct moved_file *find_file(const struct displaced *displaced,
				    const struct mapped_file *file)
{
	struct moved_file *moved;

	LIST_FOREACH(moved, &displaced->files, link)
	if (moved->device == file->mappings->device && moved->inode == file->mappings->inode)
		break;
	return moved;
}

static struct moved_file *add_file(struct displaced *displaced, const struct mapped_file *file)
{
	int fd = mapped_open(file);
	struct moved_file *moved;

	if (fd < 0)
		return NULL;
	moved = allocate(1, sizeof(*moved));
	*moved = (struct moved_file){ .device = file->mappings->device,
				      .inode = file->mappings->inode,
				      .fd = fd,
				      .renewed = true };
	LIST_INSERT_HEAD(&displaced->files, moved, link);
	return moved;
}

static int by_offset(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool add_window(struct moved_file *moved, uint64_t offset)
{
	return tsearch((void *)(offset - offset % WINDOW_BYTES), &moved->windows, by_offset);
}

bool displaced_add(struct displaced *displaced, const struct page_batch *batch, int node, int count)
{
	const struct mapped_file *file = batch->file;
	struct moved_file *moved;

	if (!is_still_mapped(file))
		return false;
	if (is_hugetlb(file))
		return take_huge_pages(displaced, file->page_bytes, node, count);
	moved = find_file(displaced, file) ?: add_file(displaced, file);
	return moved && add_window(moved, batch->offset) &&
	       add_window(moved, batch->offset + (BATCH_PAGES - 1) * file->page_bytes);
}

void displaced_renew(struct displaced *displaced, const struct mapped_file *file)
{
	struct moved_file *moved = find_file(displaced, file);

	if (moved)
		moved->renewed = true;
}

/* Only mapped pages can be moved. Returns those that are cached, having read nothing. */
static int map_cached(char *window, void **pages)
{
	unsigned char cached[WINDOW_PAGES];
	int count = 0, run = 0;

	if (madvise(window, WINDOW_BYTES, MADV_RANDOM) || mincore(window, WINDOW_BYTES, cached))
		return 0;
	for (size_t page = 0; page <= WINDOW_PAGES; page++) {
		if (page < WINDOW_PAGES && cached[page] & 1) {
			pages[count++] = window + page * SMALL_PAGE_BYTES;
			run++;
		} else if (run) {
			madvise(pages[count - run], (size_t)run * SMALL_PAGE_BYTES,
				MADV_POPULATE_READ);
			run = 0;
		}
	}
	return count;
}

/* The local node with the most free memory and cold cache, or -1 if that is too little. */
static int roomiest_node(const struct tiers *tiers)
{
	uint64_t most = 4 * WINDOW_BYTES;
	int best = -1;

	idset_for_each(node, &tiers->local_nodes) {
		struct idset one = idset_of(node);
		uint64_t room;

		room = memory_of_nodes(&one, "MemFree") + memory_of_nodes(&one, "Inactive(file)");
		if (room > most) {
			most = room;
			best = node;
		}
	}
	return best;
}

/* Returns false if some are still remote. */
static bool move_home(char *window, const struct tiers *tiers)
{
	int nodes[WINDOW_PAGES], targets[WINDOW_PAGES], remote = 0, home;
	void *pages[WINDOW_PAGES];
	int count = map_cached(window, pages);

	if (!count || move_pages(0, count, pages, NULL, nodes, 0))
		return !count;
	for (int i = 0; i < count; i++)
		if (nodes[i] >= 0 && idset_has(&tiers->remote_nodes, nodes[i]))
			pages[remote++] = pages[i];
	if (!remote)
		return true;
	home = roomiest_node(tiers);
	for (int i = 0; i < remote; i++)
		targets[i] = home;
	return home >= 0 && !move_pages(0, remote, pages, targets, nodes, MPOL_MF_MOVE_ALL);
}

/* What cannot come home is dropped, and will be read again into local memory. */
static void return_window(int fd, off_t offset, const struct tiers *tiers)
{
	char *window = mmap(NULL, WINDOW_BYTES, PROT_READ, MAP_SHARED, fd, offset);
	bool home = window != MAP_FAILED && move_home(window, tiers);

	if (window != MAP_FAILED)
		munmap(window, WINDOW_BYTES);
	if (!home)
		posix_fadvise(fd, offset, WINDOW_BYTES, POSIX_FADV_DONTNEED);
}

static void return_file(struct moved_file *moved, const struct tiers *tiers)
{
	while (moved->windows) {
		void *offset = *(void **)moved->windows;

		return_window(moved->fd, (off_t)offset, tiers);
		tdelete(offset, &moved->windows, by_offset);
	}
	close(moved->fd);
	LIST_REMOVE(moved, link);
	free(moved);
}

void displaced_expire(struct displaced *displaced)
{
	for (struct moved_file *moved = LIST_FIRST(&displaced->files), *next; moved; moved = next) {
		next = LIST_NEXT(moved, link);
		if (moved->renewed)
			moved->renewed = false;
		else
			return_file(moved, displaced->tiers);
	}
}

void displaced_restore(struct displaced *displaced)
{
	while (!LIST_EMPTY(&displaced->files))
		displaced_expire(displaced);
	for (struct grown_pool *pool = LIST_FIRST(&displaced->pools), *next; pool; pool = next) {
		next = LIST_NEXT(pool, link);
		if (pool->pages)
			resize_pool(pool, -(int64_t)pool->pages);
		free(pool);
	}
	LIST_INIT(&displaced->pools);
}

/* SPDX-License-Identifier: MIT */
/*
 * Regions and their chunks.
 *
 * Locking: a call of the library holds the API lock, with signals blocked, and takes the pager's
 * lock within it. The pager's lock covers the chunks, the cache, the transfers and libfabric; the
 * table changes only under both. Whoever has either lock touches no memory of the program's, which
 * might be in a region and wait for the pager.
 */
#ifndef RMAP_REGION_H
#define RMAP_REGION_H

#include "rmap/client/core/layout.h"
#include "rmap/client/core/rmap.h"

enum {
	/* It has been local at some time. */
	CHUNK_USED = 1,
	/* The server has data for it. Otherwise it is zeros, and is not fetched. */
	CHUNK_STORED = 2,
	CHUNK_LOCAL = 4,
	/* Its pages are writable. Those of a clean chunk are write-protected. */
	CHUNK_DIRTY = 8,
	CHUNK_FETCHING = 16,
	/* Until the server has answered, since a fetch could overtake the store. */
	CHUNK_STORING = 32,
	CHUNK_QUEUED = 64,
	/* It was asked for with rmap_prefetch(). */
	CHUNK_WANTED = 128
};

struct chunk {
	uint8_t flags;
	uint8_t pins;
	/* The cache's clock when it was evicted, or 0. */
	uint16_t left_at;
};

struct region {
	char *base;
	/* Whole chunks. */
	size_t bytes;
	size_t asked_bytes;
	unsigned int chunk_shift;
	struct chunk *chunks;
	/* Its share of the statistics. */
	size_t used_bytes, local_bytes, pinned_bytes;
	enum rmap_pattern pattern;
	bool read_only;
	/* Another process made it, so any chunk may have data. */
	bool opened;
	/* None of it is evicted any more. Once it is plain, it is ordinary memory. */
	bool staying, plain;
	/* If it stands for an mmap(), the part that the program has not unmapped. */
	char *mapped_start, *mapped_end;
	struct striping layout;
	struct part parts[];
};

/* Chunks of one region that follow each other. */
struct run {
	struct region *region;
	size_t first, count;
};

static inline size_t chunk_bytes_of(const struct region *region)
{
	return (size_t)1 << region->chunk_shift;
}

static inline char *run_start(struct run run)
{
	return run.region->base + (run.first << run.region->chunk_shift);
}

static inline size_t run_bytes(struct run run)
{
	return run.count << run.region->chunk_shift;
}

static inline struct run run_of_region(struct region *region)
{
	return (struct run){ region, 0, region->bytes >> region->chunk_shift };
}

/* The chunks that @bytes, at least one, at @start lie in. */
static inline struct run run_over(struct region *region, const void *start, size_t bytes)
{
	size_t offset = (const char *)start - region->base, first = offset >> region->chunk_shift;

	return (struct run){ region, first,
			     ((offset + bytes - 1) >> region->chunk_shift) + 1 - first };
}

/* The first chunk of the next stripe. One request stays within a stripe. */
static inline size_t stripe_end(const struct region *region, size_t index)
{
	return (index | ((region->layout.stripe_bytes >> region->chunk_shift) - 1)) + 1;
}

#define for_each_chunk(each, run)                                        \
	for (struct chunk * (each) = (run).region->chunks + (run).first; \
	     (each) < (run).region->chunks + (run).first + (run).count; (each)++)

/* The counters: this process's own, or those that rmap-run watches. */
extern struct rmap_stats *stats;

/* The table of regions, which takes no lock to read. */
int table_add(struct region *region);
void table_remove(const struct region *region);
/* The lowest region that has any of these bytes, or NULL. */
struct region *table_find(const void *start, size_t bytes);

#endif

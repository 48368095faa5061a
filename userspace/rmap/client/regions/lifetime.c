// SPDX-License-Identifier: MIT
#include "rmap/client/regions/lifetime.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "rmap/client/kernel/pages.h"
#include "rmap/client/pager/ahead.h"
#include "rmap/client/pager/cache.h"
#include "rmap/client/pager/pager.h"
#include "rmap/client/pager/residence.h"
#include "rmap/client/regions/process.h"
#include "rmap/wire/refuse.h"

/* A table this large is mapped, so that only the pages that are used take memory. */
#define TABLE_MAPPED_BYTES (64 * KIB)

static size_t table_bytes(struct region *region)
{
	return run_of_region(region).count * sizeof(struct chunk);
}

static size_t metadata_bytes(struct region *region)
{
	return sizeof(*region) + region->layout.count * sizeof(struct part) + table_bytes(region);
}

static struct chunk *make_table(size_t bytes)
{
	void *table;

	if (bytes < TABLE_MAPPED_BYTES)
		return calloc(1, bytes);
	table = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (table == MAP_FAILED)
		return NULL;
	madvise(table, bytes, MADV_NOHUGEPAGE);
	return table;
}

struct region *region_new(size_t bytes, size_t chunk_bytes, int parts)
{
	struct region *region = calloc(1, sizeof(*region) + parts * sizeof(struct part));

	if (region) {
		*region = (struct region){ .bytes = roundup(bytes, chunk_bytes),
					   .asked_bytes = bytes,
					   .chunk_shift = __builtin_ctzl(chunk_bytes),
					   .layout = { .count = parts, .parts = region->parts } };
		region->chunks = make_table(table_bytes(region));
	}
	if (!region || !region->chunks) {
		free(region);
		set_refusal(ENOMEM,
			    "no local memory is left for a region's table; use larger chunks");
		return NULL;
	}
	for (int i = 0; i < parts; i++)
		region->parts[i].handle = NO_HANDLE;
	return region;
}

static void free_parts(struct region *region)
{
	for (struct part *part = region->parts; part < region->parts + region->layout.count;
	     part++) {
		if (part->handle != NO_HANDLE)
			server_ask(&process.servers.each[part->server],
				   &(struct message){ .kind = ASK_FREE, .handle = part->handle });
		part->handle = NO_HANDLE;
	}
}

void region_abandon(struct region *region)
{
	struct line cause = printable(last_error());
	int error = errno;

	free_parts(region);
	if (region->base)
		munmap(region->base, region->bytes);
	if (table_bytes(region) < TABLE_MAPPED_BYTES)
		free(region->chunks);
	else
		munmap(region->chunks, table_bytes(region));
	free(region);
	set_refusal(error, "%s", cause.s);
}

int part_create(struct part *part)
{
	struct message message = { .kind = ASK_CREATE, .bytes = part->bytes };

	if (server_ask(&process.servers.each[part->server], &message))
		return -1;
	part->handle = message.handle;
	return 0;
}

int region_install(struct region *region, size_t alignment)
{
	int failed;

	region->base = pages_map(region->bytes, alignment, !region->read_only);
	if (!region->base)
		return -1;
	pager_lock();
	failed = table_add(region);
	if (!failed) {
		stats->regions++;
		stats->allocations++;
		stats->mapped_bytes += region->bytes;
		stats->metadata_bytes += metadata_bytes(region);
	}
	pager_unlock();
	return failed;
}

static int spread(struct region *region)
{
	static uint64_t next_phase;

	for (int i = 0; i < region->layout.count; i++) {
		uint64_t mib = process.servers.each[i].size / MIB;

		region->parts[i].server = i;
		region->parts[i].weight = process.settings.spread == RMAP_SPREAD_CAPACITY
						  ? MIN(MAX(mib, 1), WEIGHT_MAX)
						  : 1;
	}
	region->layout.phase = next_phase;
	layout_plan(&region->layout, region->bytes, chunk_bytes_of(region));
	for (int i = 0; i < region->layout.count; i++)
		if (region->parts[i].bytes && part_create(&region->parts[i]))
			return -1;
	next_phase = (next_phase + howmany(region->bytes, region->layout.stripe_bytes)) % PHASE_MAX;
	return 0;
}

static struct region *create(size_t bytes, size_t chunk_bytes, size_t alignment)
{
	struct region *region;

	if (process_start(NULL))
		return NULL;
	if (!bytes || bytes > REGION_MAX_BYTES || alignment > REGION_MAX_BYTES) {
		set_refusal(bytes ? ENOMEM : EINVAL, "a region cannot be %s; give 1 byte to 64 TiB",
			    size_text(bytes).s);
		return NULL;
	}
	if (!chunk_bytes)
		for (chunk_bytes = process.settings.chunk_bytes;
		     chunk_bytes > PAGE_BYTES && chunk_bytes / 2 >= bytes;)
			chunk_bytes /= 2;
	if (residence_allow_chunk(chunk_bytes))
		return NULL;
	region = region_new(bytes, chunk_bytes, process.servers.count);
	if (region && (spread(region) || region_install(region, alignment))) {
		region_abandon(region);
		return NULL;
	}
	return region;
}

struct region *region_create(size_t bytes, size_t chunk_bytes, size_t alignment)
{
	struct region *region = create(bytes, chunk_bytes, alignment);

	stats->failed_allocations += !region;
	return region;
}

/* Under the pager's lock. */
static void write_off(struct region *region)
{
	region->staying = true;
	ahead_forget(region);
	pager_settle(run_of_region(region));
	/* A thread that still used it may have begun a stream again. */
	ahead_forget(region);
	cache_write_off(region);
	stats->regions--;
	stats->mapped_bytes -= region->bytes;
	stats->metadata_bytes -= metadata_bytes(region);
}

static void retire(struct region *region)
{
	pager_lock();
	if (!region->plain)
		write_off(region);
	table_remove(region);
	pager_unlock();
}

void region_destroy(struct region *region)
{
	retire(region);
	region_abandon(region);
}

void region_disown(struct region *region)
{
	retire(region);
	region->base = NULL;
	region_abandon(region);
}

void region_surrender(struct region *region)
{
	if (region->plain)
		return;
	pager_lock();
	region->staying = true;
	cache_widen(region->bytes);
	residence_bring_all(region);
	write_off(region);
	cache_widen(-(ssize_t)region->bytes);
	pages_surrender(region->base, region->bytes);
	region->plain = true;
	stats->surrendered_bytes += region->bytes;
	pager_unlock();
	free_parts(region);
}

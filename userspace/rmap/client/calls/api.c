// SPDX-License-Identifier: MIT
#include "rmap/client/core/rmap.h"

#include <string.h>
#include <sys/param.h>

#include "rmap/client/core/guard.h"
#include "rmap/client/pager/ahead.h"
#include "rmap/client/pager/pager.h"
#include "rmap/client/pager/residence.h"
#include "rmap/client/regions/lifetime.h"
#include "rmap/client/regions/process.h"
#include "rmap/wire/refuse.h"

int rmap_init(const struct rmap_config *config)
{
	process_prepare();
	GUARDED;

	if (process.started)
		return refuse(EALREADY, "rMap has started; call rmap_init() once, before all else");
	return process_start(config);
}

const char *rmap_error(void)
{
	return last_error();
}

static void *base_of(const struct region *region)
{
	return region ? region->base : NULL;
}

void *rmap_alloc_chunked(size_t bytes, size_t chunk_bytes)
{
	process_prepare();
	GUARDED;

	return base_of(region_create(bytes, chunk_bytes, 0));
}

void *rmap_alloc(size_t bytes)
{
	return rmap_alloc_chunked(bytes, 0);
}

static struct region *region_at(const void *base)
{
	struct region *region = table_find(base, 1);

	if (region && region->base == base)
		return region;
	set_refusal(EINVAL, "no region starts at %p; give what rmap_alloc() returned", base);
	return NULL;
}

/* The chunks of a range, or none after a refusal. */
static struct run run_at(const void *start, size_t bytes)
{
	struct region *region = table_find(start, 1);

	if (!region || !bytes ||
	    bytes > (size_t)(region->base + region->bytes - (const char *)start))
		set_refusal(EINVAL, "%zu bytes at %p are not within one region", bytes, start);
	else
		return run_over(region, start, bytes);
	return (struct run){ 0 };
}

int rmap_free(void *base)
{
	GUARDED;
	struct region *region = base ? region_at(base) : NULL;

	if (region)
		region_destroy(region);
	return region || !base ? 0 : -1;
}

/* Returns @old itself if that will do. */
static struct region *resized(struct region *old, size_t bytes)
{
	GUARDED;
	size_t chunk_bytes = old->bytes > chunk_bytes_of(old) ? chunk_bytes_of(old) : 0;
	struct region *new = NULL;

	if (old->read_only || !bytes) {
		set_refusal(EINVAL, "a shared region cannot be resized, and none to 0 bytes");
		return NULL;
	}
	/* Room to spare, or growth in small steps would move all the data at each. */
	if (bytes > old->bytes && bytes < old->bytes * 3 / 2) {
		new = region_create(old->bytes * 3 / 2, chunk_bytes, 0);
		stats->failed_allocations -= !new;
	}
	if (!new && (bytes > old->bytes || bytes < old->bytes / 4))
		new = region_create(bytes, chunk_bytes, 0);
	if (!new &&bytes <= old->bytes)
		new = old;
	if (new)
		new->asked_bytes = bytes;
	return new;
}

void *rmap_realloc(void *base, size_t bytes)
{
	struct region *old = base ? region_at(base) : NULL, *new = old ? resized(old, bytes) : NULL;

	if (!base)
		return rmap_alloc(bytes);
	if (!new || new == old)
		return base_of(new);
	bytes = MIN(bytes, old->bytes);
	for (size_t at = 0, step = chunk_bytes_of(old); at < bytes; at += step) {
		const uint8_t *flags = &old->chunks[at / step].flags;

		if (old->plain || __atomic_load_n(flags, __ATOMIC_RELAXED) & CHUNK_USED)
			memcpy(new->base + at, old->base + at, MIN(step, bytes - at));
	}
	rmap_free(base);
	return new->base;
}

/* Before the guard, since the name may lie in a region. */
static int copy_name(struct wire_text *copy, const char *name)
{
	size_t length = name ? strnlen(name, sizeof(copy->s)) : 0;

	if (!length || length > WIRE_TEXT_MAX)
		return refuse(EINVAL, "a region's name takes 1 to %d bytes", WIRE_TEXT_MAX);
	memcpy(copy->s, name, length + 1);
	return 0;
}

int rmap_share(void *base, const char *name)
{
	struct wire_text own;
	int failed = copy_name(&own, name);
	GUARDED;

	return failed || !run_at(base, 1).count || !region_at(base)
		       ? -1
		       : region_share(region_at(base), &own);
}

static struct region *open_guarded(const struct wire_text *name)
{
	process_prepare();
	GUARDED;

	return region_open(name);
}

void *rmap_open(const char *name, size_t *bytes)
{
	struct wire_text own;
	struct region *region = copy_name(&own, name) ? NULL : open_guarded(&own);

	if (region && bytes)
		*bytes = region->asked_bytes;
	return base_of(region);
}

int rmap_unlink(const char *name)
{
	struct wire_text own;
	int failed = copy_name(&own, name);

	process_prepare();
	GUARDED;

	return failed ?: region_unlink(&own);
}

enum act {
	ACT_PIN_TO_READ,
	ACT_PIN_TO_WRITE,
	ACT_UNPIN,
	ACT_PREFETCH
};

static int act_on(const void *start, size_t bytes, enum act act)
{
	GUARDED;
	struct run run = run_at(start, bytes);
	int result = 0;

	if (!run.count || run.region->plain)
		return run.count ? 0 : -1;
	pager_lock();
	if (act == ACT_PREFETCH)
		ahead_advise(run);
	else
		result = act == ACT_UNPIN ? residence_unpin(run)
					  : residence_pin(run, act == ACT_PIN_TO_WRITE);
	pager_unlock();
	return result;
}

int rmap_pin(const void *start, size_t bytes, enum rmap_access access)
{
	return act_on(start, bytes, access == RMAP_READ ? ACT_PIN_TO_READ : ACT_PIN_TO_WRITE);
}

int rmap_unpin(const void *start, size_t bytes)
{
	return act_on(start, bytes, ACT_UNPIN);
}

int rmap_prefetch(const void *start, size_t bytes)
{
	return act_on(start, bytes, ACT_PREFETCH);
}

int rmap_advise(void *base, enum rmap_pattern pattern)
{
	GUARDED;
	struct region *region = region_at(base);

	if (!region)
		return -1;
	if ((unsigned int)pattern > RMAP_SEQUENTIAL)
		return refuse(EINVAL, "give RMAP_NORMAL, RMAP_RANDOM or RMAP_SEQUENTIAL");
	pager_lock();
	region->pattern = pattern;
	ahead_forget(region);
	pager_unlock();
	return 0;
}

static struct rmap_stats snapshot(void)
{
	GUARDED;
	struct rmap_stats now;

	pager_lock();
	now = *stats;
	pager_unlock();
	return now;
}

void rmap_stats(struct rmap_stats *out, size_t size)
{
	struct rmap_stats now = snapshot();

	memset(out, 0, size);
	memcpy(out, &now, MIN(size, sizeof(now)));
}

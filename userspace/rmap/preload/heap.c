// SPDX-License-Identifier: MIT
/* Stands in front of whichever allocator the program has, and leaves it the small objects. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "rmap/client/core/next.h"
#include "rmap/preload/large.h"

#define EACH(of)                                                                             \
	of(malloc) of(calloc) of(realloc) of(free) of(malloc_usable_size) of(posix_memalign) \
		of(aligned_alloc) of(memalign) of(valloc)
STAND_IN_FRONT_OF(EACH)

static void *remote(size_t bytes, size_t alignment)
{
	struct region *region = large_region(bytes, alignment);

	return region ? region->base : NULL;
}

static struct region *region_of(const void *object)
{
	struct region *region = (uintptr_t)object % PAGE_BYTES ? NULL : table_find(object, 1);

	return region && region->base == object && !region->mapped_end ? region : NULL;
}

void *malloc(size_t bytes)
{
	typeof(malloc) *next = NEXT(malloc);

	if (is_large(bytes))
		return remote(bytes, 0);
	return next ? next(bytes) : NULL;
}

void *calloc(size_t count, size_t size)
{
	typeof(calloc) *next = NEXT(calloc);
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes) && is_large(bytes))
		return remote(bytes, 0);
	return next ? next(count, size) : NULL;
}

void free(void *object)
{
	typeof(free) *next = NEXT(free);
	int error = errno;

	if (region_of(object))
		rmap_free(object);
	else if (next)
		next(object);
	errno = error;
}

size_t malloc_usable_size(void *object)
{
	const struct region *region = region_of(object);

	return region ? region->bytes : NEXT(malloc_usable_size)(object);
}

void *realloc(void *object, size_t bytes)
{
	bool is_remote = region_of(object);
	void *new;

	if (!is_remote && !is_large(bytes))
		return NEXT(realloc)(object, bytes);
	if (is_remote && is_large(bytes)) {
		new = rmap_realloc(object, bytes);
		if (!new)
			large_complain(bytes);
		return new;
	}
	new = bytes ? malloc(bytes) : NULL;
	if (new &&object)
		memcpy(new, object, MIN(bytes, malloc_usable_size(object)));
	if (new || !bytes)
		free(object);
	return new;
}

void *reallocarray(void *object, size_t count, size_t size)
{
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes))
		return realloc(object, bytes);
	errno = ENOMEM;
	return NULL;
}

static bool goes_remote(size_t bytes, size_t alignment)
{
	return is_large(bytes) && alignment >= sizeof(void *) && powerof2(alignment);
}

int posix_memalign(void **object, size_t alignment, size_t bytes)
{
	void *new;

	if (!goes_remote(bytes, alignment))
		return NEXT(posix_memalign)(object, alignment, bytes);
	new = remote(bytes, alignment);
	if (new)
		*object = new;
	return new ? 0 : ENOMEM;
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
	return goes_remote(bytes, alignment) ? remote(bytes, alignment)
					     : NEXT(aligned_alloc)(alignment, bytes);
}

void *memalign(size_t alignment, size_t bytes)
{
	return goes_remote(bytes, alignment) ? remote(bytes, alignment)
					     : NEXT(memalign)(alignment, bytes);
}

void *valloc(size_t bytes)
{
	return is_large(bytes) ? remote(bytes, 0) : NEXT(valloc)(bytes);
}

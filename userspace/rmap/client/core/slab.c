// SPDX-License-Identifier: MIT
#include "rmap/client/core/slab.h"

#include <sys/mman.h>

#include "rmap/client/core/lost.h"

#define BATCH_BYTES ((size_t)32 << 10)

void slab_return(struct slab *slab, void *object)
{
	*(void **)object = slab->first_free;
	slab->first_free = object;
}

void *slab_take(struct slab *slab)
{
	size_t size = slab->object_bytes;
	char *object = slab->first_free;

	if (object) {
		slab->first_free = *(void **)object;
		return object;
	}
	object =
		mmap(NULL, BATCH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (object == MAP_FAILED)
		lose("no local memory is left for rMap's own tables; lower the local budget");
	for (size_t offset = size; offset + size <= BATCH_BYTES; offset += size)
		slab_return(slab, object + offset);
	return object;
}

// SPDX-License-Identifier: MIT
#include "rmap/client/core/slab.h"

#include <sys/mman.h>

#include "rmap/client/core/lost.h"

#define BATCH_BYTES ((size_t)32 << 10)

void stock_return(struct stock *stock, void *object)
{
	*(void **)object = stock->first_free;
	stock->first_free = object;
}

void *stock_take(struct stock *stock)
{
	size_t size = stock->object_bytes;
	char *object = stock->first_free;

	if (object) {
		stock->first_free = *(void **)object;
		return object;
	}
	object =
		mmap(NULL, BATCH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (object == MAP_FAILED)
		lose("no local memory is left for rMap's own tables; lower the local budget");
	for (size_t offset = size; offset + size <= BATCH_BYTES; offset += size)
		stock_return(stock, object + offset);
	return object;
}

// SPDX-License-Identifier: MIT
#include "rmap/client/core/queue.h"

#include "rmap/client/core/slab.h"

#define BLOCK_ENTRIES 510

struct block {
	struct block *next;
	char *entries[BLOCK_ENTRIES];
};

static struct slab blocks = { .object_bytes = sizeof(struct block) };

void queue_push(struct queue *queue, char *address)
{
	if (!queue->count || queue->tail == BLOCK_ENTRIES) {
		struct block *block = slab_take(&blocks);

		block->next = NULL;
		*(queue->count ? &queue->newest->next : &queue->oldest) = block;
		queue->newest = block;
		queue->tail = 0;
	}
	queue->newest->entries[queue->tail++] = address;
	queue->count++;
}

char *queue_peek(const struct queue *queue)
{
	return queue->count ? queue->oldest->entries[queue->head] : NULL;
}

char *queue_pop(struct queue *queue)
{
	struct block *block = queue->oldest;
	char *address = queue_peek(queue);

	if (!address)
		return NULL;
	queue->count--;
	if (++queue->head == BLOCK_ENTRIES || !queue->count) {
		queue->oldest = block->next;
		queue->head = 0;
		slab_return(&blocks, block);
	}
	return address;
}

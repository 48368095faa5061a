/* SPDX-License-Identifier: MIT */
/* First in, first out, at eight bytes for each address that it holds. Starts as zeros. */
#ifndef RMAP_QUEUE_H
#define RMAP_QUEUE_H

#include <stddef.h>

struct queue {
	struct block *oldest, *newest;
	/* Within those two. */
	size_t head, tail;
	size_t count;
};

void queue_push(struct queue *queue, char *address);
/* These two give NULL if it is empty. */
char *queue_peek(const struct queue *queue);
char *queue_pop(struct queue *queue);

#endif

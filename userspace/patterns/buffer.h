/* SPDX-License-Identifier: MIT */
/* Anonymous memory for a probe or a workload. */
#ifndef TIEREMU_BUFFER_H
#define TIEREMU_BUFFER_H

#include <stddef.h>

#include "base/idset.h"

struct buffer {
	char *base;
	size_t bytes;
};

/* Touches nothing, so the first touch decides where a page lies. */
int buffer_map(struct buffer *buffer, size_t bytes);
/* Has the untouched @bytes from @offset on come from @nodes, and from nowhere else. */
int buffer_bind(const struct buffer *buffer, size_t offset, size_t bytes,
		const struct idset *nodes);
void buffer_unmap(struct buffer *buffer);

/* Keeps the calling thread on @cpus. */
int run_on(const struct idset *cpus);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Objects of one size for the pager, which must not call malloc(): a signal handler may touch a
 * region while its thread holds the heap's lock. Under the pager's lock.
 */
#ifndef RMAP_SLAB_H
#define RMAP_SLAB_H

#include <stddef.h>

struct slab {
	size_t object_bytes;
	void *first_free;
};

/* Not zeroed. If there is no memory, the program ends. */
void *slab_take(struct slab *slab);
void slab_return(struct slab *slab, void *object);

#endif

// SPDX-License-Identifier: MIT
#include "patterns/buffer.h"

#include <numaif.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/units.h"

/* The kernel's largest MAX_NUMNODES. */
#define NODE_BITS 1024

int buffer_map(struct buffer *buffer, size_t bytes)
{
	void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return fail("cannot map %s: %m; give a smaller size", size_text(bytes).s);
	*buffer = (struct buffer){ base, bytes };
	return 0;
}

int buffer_bind(const struct buffer *buffer, size_t offset, size_t bytes, const struct idset *nodes)
{
	if (mbind(buffer->base + offset, bytes, MPOL_BIND, nodes->words, NODE_BITS + 1, 0))
		return fail("cannot take memory from node %s: %m; check this process's cpuset",
			    idset_text(nodes).s);
	return 0;
}

void buffer_unmap(struct buffer *buffer)
{
	munmap(buffer->base, buffer->bytes);
	buffer->base = NULL;
}

int run_on(const struct idset *cpus)
{
	if (sched_setaffinity(0, sizeof(cpus->words), (const cpu_set_t *)cpus->words))
		return fail("cannot run on CPU %s: %m; check this process's cpuset",
			    idset_text(cpus).s);
	return 0;
}

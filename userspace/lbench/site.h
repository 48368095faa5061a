/* SPDX-License-Identifier: MIT */
/* Where the threads run and where the array lies. */
#ifndef LBENCH_SITE_H
#define LBENCH_SITE_H

#include <stdint.h>

#include "base/idset.h"

struct site {
	/* From the flags. site_resolve() gives a default to those that are empty or 0. */
	struct idset nodes;
	struct idset cpus;
	uint64_t size_bytes;

	/* The CPUs on the near side of the link: the local tier, or else the socket of @cpus. */
	struct idset near_cpus;
	/* All their last-level caches together; 0 if the kernel does not say. */
	uint64_t cache_bytes;
};

/* Fails unless the nodes have memory and this process may run on the CPUs. */
int site_resolve(struct site *site);

/* Those of @cpus that are online and in this process's cpuset, whatever its affinity. */
struct idset usable_cpus(const struct idset *cpus);

uint64_t default_array_bytes(uint64_t cache_bytes, uint64_t node_bytes);

#endif

/* SPDX-License-Identifier: MIT */
/* The tiers of the loaded module. Reading them needs no privilege. */
#ifndef TIEREMU_TIERS_H
#define TIEREMU_TIERS_H

#include <stdint.h>

#include "base/idset.h"

#define TIEREMU_CONFIGFS "/sys/kernel/config/tieremu"

struct tiers {
	struct idset local_nodes;
	struct idset remote_nodes;
	/* The online CPUs of the local nodes. */
	struct idset local_cpus;
};

/* Fails, naming `tieremu up`, when the module is not loaded. */
int tiers_read(struct tiers *tiers);

/* The online CPUs of @nodes. */
struct idset cpus_of_nodes(const struct idset *nodes);
/* The sum of a field of the nodes' meminfo, such as "MemTotal", in bytes. */
uint64_t memory_of_nodes(const struct idset *nodes, const char *field);
/* The size of the largest cache of @cpu, or 0 if the kernel does not say. */
uint64_t last_level_cache_bytes(int cpu);

#endif

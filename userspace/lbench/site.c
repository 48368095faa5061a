// SPDX-License-Identifier: MIT
#include <numaif.h>
#include <sched.h>

#include "base/error.h"
#include "base/files.h"
#include "base/tiers.h"
#include "base/units.h"
#include "lbench/kernel.h"
#include "lbench/site.h"

#define CPU_DIR "/sys/devices/system/cpu/cpu%d"

static struct idset affinity(void)
{
	struct idset cpus = { 0 };

	sched_getaffinity(0, sizeof(cpus.words), (cpu_set_t *)cpus.words);
	return cpus;
}

static int set_affinity(const struct idset *cpus)
{
	return sched_setaffinity(0, sizeof(cpus->words), (const cpu_set_t *)cpus->words);
}

struct idset usable_cpus(const struct idset *cpus)
{
	struct idset before = affinity(), usable = { 0 };

	if (set_affinity(cpus) == 0) {
		usable = affinity();
		set_affinity(&before);
	}
	return usable;
}

static int resolve_cpus(struct site *site, const struct tiers *tiers)
{
	struct idset inherited = affinity(), usable = usable_cpus(&site->cpus);
	struct idset unusable = idset_minus(&site->cpus, &usable);
	bool given = idset_count(&site->cpus);
	int first = idset_next(given ? &site->cpus : &inherited, -1);

	if (idset_count(&unusable))
		return fail("CPU %s is absent, offline or outside this cpuset; give --cpus from %s",
			    idset_text(&unusable).s, idset_text(&inherited).s);
	if (tiers)
		site->near_cpus = tiers->local_cpus;
	else if (read_idset(sys_path(CPU_DIR "/topology/package_cpus_list", first).s,
			    &site->near_cpus))
		return -1;
	if (!given)
		site->cpus = idset_and(&site->near_cpus, &inherited);
	if (!idset_count(&site->cpus))
		return fail(
			"this process is bound to CPUs outside the local tier; give --cpus from %s",
			idset_text(&site->near_cpus).s);
	return 0;
}

/* With no remote tier: the nodes of `numactl --membind`, or else the nodes of the CPUs. */
static struct idset nodes_without_tiers(const struct idset *cpus, const struct idset *with_memory)
{
	struct idset nodes = { 0 };
	int policy;

	if (!get_mempolicy(&policy, nodes.words, IDSET_MAX, NULL, 0) && idset_count(&nodes))
		return nodes;
	idset_for_each(node, with_memory) {
		struct idset one = idset_of(node), its_cpus;

		its_cpus = cpus_of_nodes(&one);
		if (idset_intersects(&its_cpus, cpus))
			idset_add(&nodes, node);
	}
	return nodes;
}

static int resolve_nodes(struct site *site, const struct tiers *tiers)
{
	struct idset with_memory, missing;

	if (read_idset(sys_path("/sys/devices/system/node/has_memory").s, &with_memory))
		return fail("%s; lbench needs a kernel with NUMA support", last_error());
	if (!idset_count(&site->nodes))
		site->nodes = tiers ? tiers->remote_nodes
				    : nodes_without_tiers(&site->cpus, &with_memory);
	if (!idset_count(&site->nodes))
		return fail("CPU %s has no memory of its own; give --node from %s",
			    idset_text(&site->cpus).s, idset_text(&with_memory).s);
	missing = idset_minus(&site->nodes, &with_memory);
	if (idset_count(&missing))
		return fail("node %s is absent or has no memory; give --node from %s",
			    idset_text(&missing).s, idset_text(&with_memory).s);
	return 0;
}

/* A socket can have many third-level caches, each shared by a few cores. */
static uint64_t cache_of_cpus(const struct idset *cpus)
{
	struct idset counted = { 0 }, sharers;
	uint64_t bytes = 0;

	idset_for_each(cpu, cpus) {
		if (idset_has(&counted, cpu))
			continue;
		bytes += last_level_cache_bytes(cpu);
		if (!read_idset(sys_path(CPU_DIR "/cache/index3/shared_cpu_list", cpu).s, &sharers))
			counted = idset_or(&counted, &sharers);
	}
	return bytes;
}

uint64_t default_array_bytes(uint64_t cache_bytes, uint64_t node_bytes)
{
	uint64_t bytes = 8 * cache_bytes > GIB ? 8 * cache_bytes : GIB;

	/* Most of the remote tier belongs to the job under study. */
	if (bytes > node_bytes / 8)
		bytes = node_bytes / 8;
	return bytes - bytes % MIB;
}

int site_resolve(struct site *site)
{
	struct tiers loaded;
	const struct tiers *tiers = tiers_read(&loaded) ? NULL : &loaded;

	if (resolve_cpus(site, tiers) || resolve_nodes(site, tiers))
		return -1;
	site->cache_bytes = cache_of_cpus(&site->near_cpus);
	if (!site->size_bytes)
		site->size_bytes = default_array_bytes(site->cache_bytes,
						       memory_of_nodes(&site->nodes, "MemTotal"));
	site->size_bytes -= site->size_bytes % BLOCK_BYTES;
	return 0;
}

// SPDX-License-Identifier: MIT
#include "mapped/cache.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/module.h"

/* A cgroup's cache can only be evicted on all nodes, so a little is not worth losing the rest. */
#define NEGLIGIBLE_SHARE 50
#define ROUNDS 3

/* @kinds is a list of lines of memory.numa_stat, up to NULL. */
static uint64_t bytes_on(const char *cgroup, const struct idset *nodes, const char *const *kinds)
{
	char text[65536] = "\n";
	uint64_t sum = 0, bytes;

	read_text(cgroup_file(cgroup, "memory.numa_stat").s, text + 1, sizeof(text) - 1);
	for (; *kinds; kinds++) {
		const char *line = strstr(text, path("\n%s ", *kinds).s);

		idset_for_each(node, nodes)
			if (line && find_field(line, path("N%d", node).s, &bytes))
				sum += bytes;
	}
	return sum;
}

/* Lowering memory.high reclaims at once, and kills nobody. With no swap, it takes only cache. */
static void evict(const char *cgroup, uint64_t bytes)
{
	uint64_t held, high, swap;

	if (read_u64(cgroup_file(cgroup, "memory.current").s, &held) ||
	    read_limit(cgroup_file(cgroup, "memory.high").s, &high) ||
	    read_limit(cgroup_file(cgroup, "memory.swap.max").s, &swap) ||
	    write_limit(cgroup_file(cgroup, "memory.swap.max").s, 0))
		return;
	write_limit(cgroup_file(cgroup, "memory.high").s, held - MIN(held, bytes));
	write_limit(cgroup_file(cgroup, "memory.high").s, high);
	write_limit(cgroup_file(cgroup, "memory.swap.max").s, swap);
}

void drop_remote_cache(const char *cgroup, const struct tiers *tiers)
{
	static const char *const cache[] = { "inactive_file", "active_file", NULL };
	static const char *const unwritten[] = { "file_dirty", "file_writeback", NULL };

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t remote = bytes_on(cgroup, &tiers->remote_nodes, cache);
		uint64_t all = remote + bytes_on(cgroup, &tiers->local_nodes, cache);

		if (remote <= MAX(MIB, all / NEGLIGIBLE_SHARE))
			return;
		if (bytes_on(cgroup, &tiers->remote_nodes, unwritten) > MIB)
			sync();
		evict(cgroup, all);
	}
}

// SPDX-License-Identifier: MIT
#include "base/error.h"
#include "base/files.h"
#include "base/tiers.h"
#include "base/units.h"

int tiers_read(struct tiers *tiers)
{
	if (read_idset(sys_path(TIEREMU_CONFIGFS "/local_nodes").s, &tiers->local_nodes) ||
	    read_idset(sys_path(TIEREMU_CONFIGFS "/remote_nodes").s, &tiers->remote_nodes))
		return fail("there is no remote tier yet; make one with 'sudo tieremu up'");
	tiers->local_cpus = cpus_of_nodes(&tiers->local_nodes);
	return 0;
}

struct idset cpus_of_nodes(const struct idset *nodes)
{
	struct idset all = { 0 }, cpus;

	idset_for_each(node, nodes)
		if (!read_idset(sys_path("/sys/devices/system/node/node%d/cpulist", node).s, &cpus))
			all = idset_or(&all, &cpus);
	return all;
}

uint64_t memory_of_nodes(const struct idset *nodes, const char *field)
{
	uint64_t total = 0, kib;
	char text[4096];

	idset_for_each(node, nodes) {
		struct path meminfo = sys_path("/sys/devices/system/node/node%d/meminfo", node);

		if (!read_text(meminfo.s, text, sizeof(text)) && find_field(text, field, &kib))
			total += kib * KIB;
	}
	return total;
}

uint64_t last_level_cache_bytes(int cpu)
{
	uint64_t largest = 0, bytes;
	char text[32];

	for (int i = 0;; i++) {
		struct path size =
			sys_path("/sys/devices/system/cpu/cpu%d/cache/index%d/size", cpu, i);

		if (read_text(size.s, text, sizeof(text)) || parse_size(text, &bytes))
			return largest;
		if (bytes > largest)
			largest = bytes;
	}
}

// SPDX-License-Identifier: MIT
#include "machine/dax_memory.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/tiers.h"
#include "base/units.h"
#include "machine/affinity.h"
#include "machine/process.h"

#define NODES "/sys/devices/system/node"
#define DAX "/sys/bus/dax"
/* From the firmware's type for RAM to the kernel's for soft-reserved, and to plain reserved. */
#define SOFT_RESERVE "-1+0xefffffff"
#define RESERVE "-1+2"
/* It outlasts 'down', as the memory does. */
#define CAME_FILE STATE_DIR "/dax_memory.json"
#define CPUS_OWNER "dax memory"

static bool has_block(int node, uint64_t block)
{
	return exists(sys_path(NODES "/node%d/memory%" PRIu64, node, block).s);
}

static bool is_shared(uint64_t block)
{
	glob_t found OWNED_GLOB = { 0 };

	glob(sys_path(NODES "/node*/memory%" PRIu64, block).s, 0, NULL, &found);
	return found.gl_pathc > 1;
}

static struct path memmap(uint64_t block_mib, uint64_t first, uint64_t end, const char *change)
{
	return path("memmap=%" PRIu64 "M%%%" PRIu64 "M%s ", (end - first) * block_mib,
		    first * block_mib, change);
}

/*
 * A device must be whole blocks of RAM, and firmware keeps part of the last one. What is left of
 * the node is reserved, or it would have boot memory, and with that the rank of DRAM.
 */
static struct path options_of_node(int node, uint64_t block_mib)
{
	glob_t found OWNED_GLOB = { 0 };
	struct path options = { "" };

	glob(sys_path(NODES "/node%d/memory[0-9]*", node).s, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		uint64_t first = strtoull(basename(found.gl_pathv[i]) + strlen("memory"), NULL, 10);
		uint64_t last = first, whole;

		if (first && has_block(node, first - 1))
			continue;
		while (has_block(node, last + 1))
			last++;
		whole = first + is_shared(first);
		/* The kernel needs the lowest memory for itself. */
		if (!first)
			return (struct path){ "" };
		options = path("%s%s%s", options.s,
			       whole < last ? memmap(block_mib, whole, last, SOFT_RESERVE).s : "",
			       memmap(block_mib, first, last + 1, RESERVE).s);
	}
	return options;
}

struct path dax_boot_options(const struct idset *nodes)
{
	struct path options = { "" };
	char size[32];

	if (read_text(sys_path("/sys/devices/system/memory/block_size_bytes").s, size,
		      sizeof(size)))
		return options;
	idset_for_each(node, nodes) {
		struct path more = options_of_node(node, strtoull(size, NULL, 16) / MIB);

		if (!strstr(more.s, SOFT_RESERVE))
			return (struct path){ "" };
		options = path("%s%s", options.s, more.s);
	}
	return path("%smemhp_default_state=offline", options.s);
}

/* The node of a device that a boot option made; else -1. Only root may read where it lies. */
static int node_of_device(const char *device)
{
	char command_line[4096];
	uint64_t bytes, node;

	if (read_text(sys_path("/proc/cmdline").s, command_line, sizeof(command_line)) ||
	    !strstr(command_line, SOFT_RESERVE) || read_u64(path("%s/size", device).s, &bytes) ||
	    !strstr(command_line, path("memmap=%" PRIu64 "M%%", bytes / MIB).s) ||
	    read_u64(path("%s/target_node", device).s, &node) || node >= IDSET_MAX)
		return -1;
	return node;
}

/* A real device may have the same size, and holds somebody's data. */
static bool lies_where_asked(const char *device)
{
	char command_line[4096], start[32];

	return !read_text("/proc/cmdline", command_line, sizeof(command_line)) &&
	       !read_text(path("%s/resource", device).s, start, sizeof(start)) &&
	       strstr(command_line,
		      path("%%%lluM" SOFT_RESERVE, strtoull(start, NULL, 16) / MIB).s);
}

static void find_devices(glob_t *found)
{
	glob(sys_path(DAX "/devices/dax*").s, 0, NULL, found);
}

struct idset dax_nodes(void)
{
	glob_t devices OWNED_GLOB = { 0 };
	struct idset nodes = { 0 };

	find_devices(&devices);
	for (size_t i = 0; i < devices.gl_pathc; i++)
		if (node_of_device(devices.gl_pathv[i]) >= 0)
			idset_add(&nodes, node_of_device(devices.gl_pathv[i]));
	return nodes;
}

/* From Linux 6.3, kmem takes it as it loads. */
static int give_to_kmem(const char *name)
{
	pid_t holder = holder_of(path("/dev/%s", name).s);

	if (holder)
		return fail("process %d uses /dev/%s; end it, and try again", holder, name);
	if (run_program((const char *[]){ "modprobe", "-q", "kmem", NULL }))
		return fail("cannot load kmem; boot a kernel that has CONFIG_DEV_DAX_KMEM");
	if (exists(path(DAX "/drivers/kmem/%s", name).s))
		return 0;
	if (exists(path(DAX "/devices/%s/driver", name).s) &&
	    write_text(path(DAX "/devices/%s/driver/unbind", name).s, "%s", name))
		return -1;
	return write_text(DAX "/drivers/kmem/new_id", "%s", name);
}

static int online_blocks(int node)
{
	glob_t blocks OWNED_GLOB = { 0 };
	char state[16];

	if (glob(path(NODES "/node%d/memory[0-9]*/state", node).s, 0, NULL, &blocks))
		return fail("kmem gave node %d no memory; see dmesg", node);
	for (size_t i = 0; i < blocks.gl_pathc; i++)
		if (read_text(blocks.gl_pathv[i], state, sizeof(state)) ||
		    (strcmp(state, "offline") == 0 &&
		     write_text(blocks.gl_pathv[i], "online_movable")))
			return -1;
	return 0;
}

static int add_memory(const struct idset *nodes)
{
	json_object *note OWNED_JSON = json_object_new_object();
	glob_t devices OWNED_GLOB = { 0 };
	struct idset cpus = cpus_of_nodes(nodes);

	idset_for_each(cpu, &cpus) {
		struct path online = path("/sys/devices/system/cpu/cpu%d/online", cpu);

		if (journal_add_for(CPUS_OWNER, UNDO_SETTING, online.s, "1") ||
		    write_text(online.s, "0"))
			return -1;
	}
	find_devices(&devices);
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		int node = node_of_device(devices.gl_pathv[i]);

		if (node >= 0 && idset_has(nodes, node) && lies_where_asked(devices.gl_pathv[i]) &&
		    (give_to_kmem(basename(devices.gl_pathv[i])) || online_blocks(node)))
			return -1;
	}
	json_put_idset(note, "nodes", nodes);
	return json_save(note, CAME_FILE);
}

int dax_bring_online(const struct idset *nodes)
{
	struct idset with_memory, empty;
	int result;

	if (read_idset(NODES "/has_memory", &with_memory))
		return -1;
	empty = idset_minus(nodes, &with_memory);
	if (!idset_count(&empty))
		return 0;
	if (affinity_save())
		return -1;
	/* The kernel settles which tiers it promotes from as a node gets its first memory. */
	result = add_memory(&empty) ?: journal_undo_for(CPUS_OWNER);
	affinity_restore();
	return result;
}

bool dax_came_without_cpus(void)
{
	return exists(sys_path(CAME_FILE).s);
}

// SPDX-License-Identifier: MIT
#include "machine/topology.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "machine/dax_memory.h"
#include "machine/process.h"

#define NODES "/sys/devices/system/node"
#define CPUS "/sys/devices/system/cpu"
#define NO_SOCKET (-1)

const char *layout_name(enum layout layout)
{
	return (const char *[]){ "sockets", "cpuless", "one-socket", "fake" }[layout];
}

const char *remote_cpus_name(enum remote_cpus policy)
{
	return (const char *[]){ "offline", "keep-one", "keep" }[policy];
}

bool nodes_are_fake(void)
{
	char text[4096];

	return !read_text(sys_path("/proc/cmdline").s, text, sizeof(text)) &&
	       strstr(text, "numa=fake=");
}

static int socket_of_node(int node)
{
	struct idset cpus;
	uint64_t socket;

	if (read_idset(sys_path(NODES "/node%d/cpulist", node).s, &cpus) || !idset_count(&cpus) ||
	    read_u64(sys_path(CPUS "/cpu%d/topology/physical_package_id", idset_next(&cpus, -1)).s,
		     &socket))
		return NO_SOCKET;
	return socket;
}

static struct idset nodes_of_socket(const struct idset *nodes, int socket)
{
	struct idset found = { 0 };

	idset_for_each(node, nodes)
		if (socket_of_node(node) == socket)
			idset_add(&found, node);
	return found;
}

int count_sockets(const struct idset *nodes)
{
	struct idset rest = *nodes;
	int count = 0;

	for (int node; (node = idset_next(&rest, -1)) >= 0; count++) {
		struct idset beside = nodes_of_socket(&rest, socket_of_node(node));

		if (socket_of_node(node) != NO_SOCKET)
			rest = idset_minus(&rest, &beside);
		idset_remove(&rest, node);
	}
	return count;
}

bool sockets_are_split(void)
{
	struct idset nodes;

	return !nodes_are_fake() && !read_idset(sys_path(NODES "/has_memory").s, &nodes) &&
	       count_sockets(&nodes) < idset_count(&nodes);
}

/* The distance file has a column for each online node. */
static long distance(int from, int to)
{
	struct idset online;
	char text[4096], *at = text;

	if (read_idset(sys_path(NODES "/online").s, &online) ||
	    read_text(sys_path(NODES "/node%d/distance", from).s, text, sizeof(text)))
		return 0;
	idset_for_each(node, &online) {
		long value = strtol(at, &at, 10);

		if (node == to)
			return value;
	}
	return 0;
}

/* Those of @nodes that are on the socket nearest to node @to. */
static struct idset nearest_socket(const struct idset *nodes, int to)
{
	int best = -1;

	idset_for_each(node, nodes)
		if (socket_of_node(node) != NO_SOCKET &&
		    (best < 0 || distance(node, to) < distance(best, to)))
			best = node;
	return best < 0 ? (struct idset){ 0 } : nodes_of_socket(nodes, socket_of_node(best));
}

/* CPU-less nodes if there are any, else another socket, else the upper half of the only one. */
static struct idset default_remote(const struct idset *memory, const struct idset *local)
{
	struct idset spare = idset_minus(memory, local), home, away;
	struct idset cpuless = nodes_of_socket(&spare, NO_SOCKET);
	int first = idset_next(idset_count(local) ? local : memory, -1);

	if (idset_count(&cpuless))
		return cpuless;
	home = nodes_of_socket(memory, socket_of_node(first));
	away = idset_minus(&spare, &home);
	if (idset_count(&away))
		return nearest_socket(&away, first);
	for (int i = 0; !idset_count(local) && i < (idset_count(memory) + 1) / 2; i++)
		idset_remove(&spare, idset_next(&spare, -1));
	return spare;
}

static int check_nodes(const struct idset *nodes, const struct idset *memory)
{
	struct idset missing = idset_minus(nodes, memory);

	if (idset_count(&missing))
		return fail("there is no node %s with memory; choose from %s",
			    idset_text(&missing).s, idset_text(memory).s);
	return 0;
}

static enum layout find_layout(const struct tiers *tiers)
{
	int socket = socket_of_node(idset_next(&tiers->remote_nodes, -1));
	struct idset beside = nodes_of_socket(&tiers->local_nodes, socket);

	if (nodes_are_fake())
		return LAYOUT_FAKE;
	if (socket == NO_SOCKET)
		return LAYOUT_CPULESS;
	return idset_count(&beside) ? LAYOUT_ONE_SOCKET : LAYOUT_SOCKETS;
}

static int plan_cpus(struct tier_plan *plan)
{
	struct idset remote = cpus_of_nodes(&plan->tiers.remote_nodes);

	plan->tiers.local_cpus = cpus_of_nodes(&plan->tiers.local_nodes);
	if (!idset_count(&plan->tiers.local_cpus))
		return fail(
			"the local tier would have no CPUs; name a --local-node that has some, and fewer remote nodes");
	plan->offline_cpus = (struct idset){ 0 };
	if (plan->remote_cpus != REMOTE_CPUS_KEEP)
		plan->offline_cpus = idset_minus(&remote, &plan->tiers.local_cpus);
	if (plan->remote_cpus == REMOTE_CPUS_KEEP_ONE && idset_count(&plan->offline_cpus))
		idset_remove(&plan->offline_cpus, idset_next(&plan->offline_cpus, -1));

	idset_for_each(cpu, &plan->offline_cpus)
		if (!exists(sys_path(CPUS "/cpu%d/online", cpu).s))
			return fail(
				"CPU %d cannot go offline; choose another --remote-node, or --remote-cpus keep-one",
				cpu);
	return 0;
}

int plan_tiers(struct tier_plan *plan)
{
	struct idset *local = &plan->tiers.local_nodes, *remote = &plan->tiers.remote_nodes;
	struct idset memory = { 0 }, set_aside = dax_nodes();

	read_idset(sys_path(NODES "/has_memory").s, &memory);
	memory = idset_or(&memory, &set_aside);
	if (!idset_count(remote) && !idset_intersects(local, &set_aside))
		*remote = set_aside;
	if (idset_count(&memory) < 2)
		return fail(
			"this machine has one NUMA node; for a second, boot a kernel that has CONFIG_NUMA_EMU with numa=fake=2");
	if (check_nodes(local, &memory) || check_nodes(remote, &memory))
		return -1;
	if (idset_intersects(local, remote))
		return fail(
			"a node cannot be both local and remote; give lists that do not overlap");

	if (!idset_count(remote))
		*remote = default_remote(&memory, local);
	if (!idset_count(remote))
		return fail("no node is left for the remote tier; name fewer local nodes");
	if (!idset_count(local)) {
		struct idset rest = idset_minus(&memory, remote);
		struct idset beside =
			nodes_of_socket(&rest, socket_of_node(idset_next(remote, -1)));
		struct idset away = idset_minus(&rest, &beside), cpus = cpus_of_nodes(&away);

		/* The remote node's own socket is the last resort: no link leads to it. */
		*local = nearest_socket(idset_count(&cpus) ? &away : &rest, idset_next(remote, -1));
	}
	plan->remote_socket = socket_of_node(idset_next(remote, -1));
	plan->layout = find_layout(&plan->tiers);
	return plan_cpus(plan);
}

bool remote_is_lower_tier(const struct tiers *tiers)
{
	long lowest_local = -1, highest_remote = LONG_MAX;
	glob_t found OWNED_GLOB = { 0 };

	glob(sys_path("/sys/devices/virtual/memory_tiering/memory_tier*").s, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		long rank =
			strtol(strrchr(found.gl_pathv[i], '/') + strlen("/memory_tier"), NULL, 10);
		struct idset nodes;

		read_idset(path("%s/nodelist", found.gl_pathv[i]).s, &nodes);
		if (idset_intersects(&nodes, &tiers->local_nodes) && rank > lowest_local)
			lowest_local = rank;
		if (idset_intersects(&nodes, &tiers->remote_nodes) && rank < highest_remote)
			highest_remote = rank;
	}
	return lowest_local >= 0 && highest_remote != LONG_MAX && highest_remote > lowest_local;
}

void list_pinned_tasks(const struct idset *cpus, json_object *array)
{
	glob_t found OWNED_GLOB = { 0 };

	if (idset_count(cpus))
		glob(sys_path("/proc/[0-9]*/task/[0-9]*/status").s, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct task task;

		if (!task_read(found.gl_pathv[i], &task) && task.has_memory &&
		    idset_within(&task.cpus, cpus)) {
			json_object *entry = json_append_object(array);

			json_put_u64(entry, "pid", task.pid);
			json_put_text(entry, "name", task.name);
			json_put_idset(entry, "cpus", &task.cpus);
		}
	}
}

struct idset quarter_of_cores(const struct idset *cpus)
{
	struct idset taken = { 0 }, core;

	for (int cpu = IDSET_MAX - 1; cpu >= 0; cpu--) {
		if (!idset_has(cpus, cpu))
			continue;
		read_idset(sys_path(CPUS "/cpu%d/topology/thread_siblings_list", cpu).s, &core);
		idset_add(&core, cpu);
		core = idset_and(&core, cpus);
		taken = idset_or(&taken, &core);
		if (4 * idset_count(&taken) >= idset_count(cpus))
			break;
	}
	return taken;
}

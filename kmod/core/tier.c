// SPDX-License-Identifier: GPL-2.0
/* Which nodes are local and which remote, and the CPUs that the remote ones give up. */
#include <linux/cpu.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/vmstat.h>

#include "core/mechanism.h"

#define LOW_PAGES (SZ_16M >> PAGE_SHIFT)

/* Typical loads from the far socket and the near one. `tieremu up` measures them. */
#define DEFAULT_NATIVE_LATENCY_NS 140
#define DEFAULT_LOCAL_LATENCY_NS 90

static char *remote_nodes;
module_param(remote_nodes, charp, 0444);
MODULE_PARM_DESC(remote_nodes, "The nodes that stand for the memory pool, such as 1 or 2-3");

static char *local_nodes;
module_param(local_nodes, charp, 0444);
MODULE_PARM_DESC(local_nodes, "The nodes of the compute side (default: all others with memory)");

static char *remote_cpus = "offline";
module_param(remote_cpus, charp, 0444);
MODULE_PARM_DESC(remote_cpus, "The remote nodes' CPUs: offline (default), keep-one or keep");

enum cpu_policy {
	CPUS_OFFLINE,
	CPUS_KEEP_ONE,
	CPUS_KEEP
};

static const char *const cpu_policies[] = { "offline", "keep-one", "keep" };

struct tiers tiers;
/* Taken offline by this module. */
static cpumask_t offline;

unsigned long tier_pages(const nodemask_t *nodes)
{
	unsigned long pages = 0;
	int node, zone;

	for_each_node_mask(node, *nodes)
		for (zone = 0; zone < MAX_NR_ZONES; zone++)
			pages += zone_managed_pages(&NODE_DATA(node)->node_zones[zone]);
	return pages;
}

/* What a user's faults leave of @zone, at its low watermark with no boost. */
static unsigned long kept_pages(const struct zone *zone)
{
	return zone->_watermark[WMARK_LOW] + zone->lowmem_reserve[ZONE_MOVABLE] +
	       zone->nr_reserved_highatomic;
}

/* What they get from @node before the allocator turns to the next one, once kswapd has run. */
unsigned long node_usable_pages(int node)
{
	unsigned long usable = 0;

	for (int i = 0; i <= ZONE_MOVABLE; i++) {
		struct zone *zone = &NODE_DATA(node)->node_zones[i];
		unsigned long free;

		if (!managed_zone(zone))
			continue;
		free = zone_page_state_snapshot(zone, NR_FREE_PAGES);
		usable += free - min(free, kept_pages(zone));
	}
	return usable;
}

/*
 * Whether the allocator may leave @node before the next look at it. Only kswapd ends a boost of the
 * watermarks, and one that a fenced request has caused does not wake it.
 */
bool node_is_low(int node)
{
	unsigned long usable = 0;

	for (int i = 0; i <= ZONE_MOVABLE; i++) {
		struct zone *zone = &NODE_DATA(node)->node_zones[i];
		unsigned long free = zone_page_state(zone, NR_FREE_PAGES);

		if (managed_zone(zone))
			usable += free -
				  min(free, kept_pages(zone) + READ_ONCE(zone->watermark_boost));
	}
	return usable < LOW_PAGES;
}

static int __init parse_nodes(const char *name, const char *text, nodemask_t *nodes)
{
	if (!text || nodelist_parse(text, *nodes) || nodes_empty(*nodes) ||
	    !nodes_subset(*nodes, node_states[N_MEMORY])) {
		pr_err("%s must list nodes with memory, from %*pbl\n", name,
		       nodemask_pr_args(&node_states[N_MEMORY]));
		return -EINVAL;
	}
	return 0;
}

static bool __init cpu_on_nodes(int cpu, const nodemask_t *nodes)
{
	int node;

	for_each_node_mask(node, *nodes)
		if (cpumask_test_cpu(cpu, cpumask_of_node(node)))
			return true;
	return false;
}

static int __init choose_nodes(void)
{
	int cpu;

	if (num_node_state(N_MEMORY) < 2) {
		pr_err("this machine has one NUMA node; boot with numa=fake=2 (CONFIG_NUMA_EMU) to split it\n");
		return -ENODEV;
	}
	if (parse_nodes("remote_nodes", remote_nodes, &tiers.remote))
		return -EINVAL;
	nodes_andnot(tiers.local, node_states[N_MEMORY], tiers.remote);
	if (local_nodes && parse_nodes("local_nodes", local_nodes, &tiers.local))
		return -EINVAL;
	if (nodes_intersects(tiers.local, tiers.remote)) {
		pr_err("a node cannot be in both local_nodes and remote_nodes\n");
		return -EINVAL;
	}
	for_each_online_cpu(cpu)
		if (cpu_on_nodes(cpu, &tiers.local))
			return 0;
	pr_err("no CPU is left on a local node; name fewer remote_nodes\n");
	return -EINVAL;
}

static void tier_exit(void)
{
	int cpu;

	for_each_cpu(cpu, &offline) {
		/* add_cpu() would follow a null pointer for one that has been ejected since. */
		int error = get_cpu_device(cpu) ? add_cpu(cpu) : 0;

		if (error < 0)
			pr_err("CPU %d stays offline (error %d); bring it back with chcpu -e %d\n",
			       cpu, error, cpu);
	}
}

static int __init tier_init(void)
{
	int policy = match_string(cpu_policies, ARRAY_SIZE(cpu_policies), remote_cpus);
	bool spare_one = policy == CPUS_KEEP_ONE;
	int cpu, error;

	if (policy < 0) {
		pr_err("remote_cpus must be offline, keep-one or keep\n");
		return -EINVAL;
	}
	error = choose_nodes();
	if (error)
		return error;
	tiers.native_latency_ns = DEFAULT_NATIVE_LATENCY_NS;
	tiers.local_latency_ns = DEFAULT_LOCAL_LATENCY_NS;
	tiers.cache_bytes = (u64)boot_cpu_data.x86_cache_size * SZ_1K;

	for_each_online_cpu(cpu) {
		if (!node_isset(cpu_to_node(cpu), tiers.remote))
			continue;
		if (cpu_on_nodes(cpu, &tiers.local)) {
			cpumask_set_cpu(cpu, &tiers.shared);
			continue;
		}
		if (policy == CPUS_KEEP || spare_one) {
			spare_one = false;
			continue;
		}
		error = cpu_is_hotpluggable(cpu) ? remove_cpu(cpu) : -EPERM;
		if (error < 0) {
			pr_err("CPU %d will not go offline (error %d); choose other remote_nodes, or remote_cpus=keep\n",
			       cpu, error);
			tier_exit();
			return error;
		}
		/* A positive value says that someone else was first. */
		if (!error)
			cpumask_set_cpu(cpu, &offline);
	}
	pr_info("local nodes %*pbl, remote nodes %*pbl, %u CPUs taken offline\n",
		nodemask_pr_args(&tiers.local), nodemask_pr_args(&tiers.remote),
		cpumask_weight(&offline));
	return 0;
}

#define LIST_FILE(name, ...)                                                    \
	static ssize_t root_##name##_show(struct config_item *item, char *page) \
	{                                                                       \
		return scnprintf(page, PAGE_SIZE, "%*pbl\n", __VA_ARGS__);      \
	}                                                                       \
	CONFIGFS_ATTR_RO(root_, name)

LIST_FILE(local_nodes, nodemask_pr_args(&tiers.local));
LIST_FILE(remote_nodes, nodemask_pr_args(&tiers.remote));
LIST_FILE(offline_cpus, cpumask_pr_args(&offline));
VARIABLE_FILE(native_latency_ns, tiers.native_latency_ns, .min = 10, .max = MAX_LATENCY_NS);
VARIABLE_FILE(local_latency_ns, tiers.local_latency_ns, .min = 10, .max = MAX_LATENCY_NS);
VARIABLE_FILE(cache_bytes, tiers.cache_bytes, .max = 16ULL * SZ_1G);

MECHANISM(tier) = {
	.init = tier_init,
	.exit = tier_exit,
	.files = FILES(&root_attr_local_nodes, &root_attr_remote_nodes, &root_attr_offline_cpus,
		       &root_attr_native_latency_ns, &root_attr_local_latency_ns,
		       &root_attr_cache_bytes),
};

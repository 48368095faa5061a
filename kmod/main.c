// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "delay/walk.h"

static int __init tieremu_init(void)
{
	int error;

	if (cpu_feature_enabled(X86_FEATURE_XENPV)) {
		pr_err("a Xen PV guest cannot write its page tables; use an HVM or PVH guest\n");
		return -EOPNOTSUPP;
	}
	if (!can_flush_page() && !__is_defined(HAVE_FLUSH_TLB_ALL)) {
		pr_err("this kernel lets no module flush the TLB under PTI on a CPU with no INVPCID; boot with nopcid\n");
		return -EOPNOTSUPP;
	}
	error = inject_init();
	if (error)
		return error;
	error = link_init();
	if (error)
		goto undo_inject;
	error = tier_init();
	if (error)
		goto undo_link;
	error = cost_measure();
	if (error)
		goto undo_tier;
	error = room_init();
	if (error)
		goto undo_tier;
	error = steer_init();
	if (error)
		goto undo_room;
	error = balancing_init();
	if (error)
		goto undo_steer;
	error = waste_init();
	if (error)
		goto undo_balancing;
	error = heat_file_init();
	if (error)
		goto undo_waste;
	error = tieremu_configfs_init();
	if (error)
		goto undo_heat;

	pr_info("local nodes %*pbl, remote nodes %*pbl, %u CPUs taken offline\n",
		nodemask_pr_args(&tiers.local), nodemask_pr_args(&tiers.remote),
		cpumask_weight(&tiers.offline));
	return 0;

undo_heat:
	heat_file_exit();
undo_waste:
	waste_exit();
undo_balancing:
	balancing_exit();
undo_steer:
	steer_exit();
undo_room:
	room_exit();
undo_tier:
	tier_exit();
undo_link:
	link_exit();
undo_inject:
	inject_exit();
	return error;
}

/* Each job pins the module, so there is none by now. */
static void __exit tieremu_exit(void)
{
	tieremu_configfs_exit();
	heat_file_exit();
	pool_exit();
	waste_exit();
	balancing_exit();
	steer_exit();
	room_exit();
	tier_exit();
	link_exit();
	inject_exit();
}

module_init(tieremu_init);
module_exit(tieremu_exit);

MODULE_DESCRIPTION("Emulates disaggregated memory on a NUMA machine");
MODULE_LICENSE("GPL");

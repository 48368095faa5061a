// SPDX-License-Identifier: GPL-2.0
/* The mechanisms, in the order of their loading. The file named layers says what may use what. */
#include <linux/module.h>

#include "core/mechanism.h"

/* clang-format off */
#define MECHANISMS(DO) \
	/* These can refuse a kernel before tier takes any CPU offline. */ \
	DO(walk) DO(inject) \
	DO(tier) DO(link) DO(mix) DO(cost) \
	/* A start that steer refuses must leave no peaks. */ \
	DO(room) DO(steer) DO(usage) DO(balancing) DO(waste) DO(tiering) \
	/* A new job gets the first sensor that is ready. */ \
	DO(pmu) DO(pagetable) \
	DO(account) \
	/* A job that syscalls refuses must never have been timed. */ \
	DO(syscalls) DO(timing) DO(pool) DO(heat) \
	/* Users can come from here on. */ \
	DO(configfs)
/* clang-format on */

#define DECLARE(name) extern struct mechanism_ops name##_ops;
#define LIST(name) &name##_ops,

MECHANISMS(DECLARE)
struct mechanism_ops *const mechanisms[] = { MECHANISMS(LIST) NULL };
size_t job_bytes __ro_after_init = sizeof(struct job);
size_t job_cpu_bytes __ro_after_init = sizeof(struct job_counters);

static void unload(unsigned int count)
{
	while (count--)
		if (mechanisms[count]->exit)
			mechanisms[count]->exit();
}

static int __init tieremu_init(void)
{
	unsigned int loaded = 0;

	for_each_mechanism(ops) {
		int error;

		ops->job_offset = job_bytes;
		job_bytes += ALIGN(ops->job_bytes, sizeof(u64));
		ops->cpu_offset = job_cpu_bytes;
		job_cpu_bytes += ALIGN(ops->cpu_bytes, sizeof(u64));
		error = call_mechanism(ops, init);
		if (error) {
			unload(loaded);
			return error;
		}
		loaded++;
	}
	return 0;
}

static void __exit tieremu_exit(void)
{
	unload(ARRAY_SIZE(mechanisms) - 1);
}

module_init(tieremu_init);
module_exit(tieremu_exit);

MODULE_DESCRIPTION("Emulates disaggregated memory on a NUMA machine");
MODULE_LICENSE("GPL");

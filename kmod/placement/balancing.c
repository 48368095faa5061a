// SPDX-License-Identifier: GPL-2.0
/*
 * NUMA balancing would move a job's remote pages back, past its cap. Its only switch is the whole
 * machine's, so a kprobe puts off each scan of a job's address space as it is about to begin.
 * Other tasks are balanced as before, and so is a job that asks for the kernel's tiering.
 */
#include <linux/kprobes.h>

#include "placement/placement.h"

/* A process that has left its job is scanned again after so long. */
#define POSTPONE_JIFFIES (60 * HZ)

static u64 balance_jobs;
VARIABLE_FILE(balance_jobs, balance_jobs, .max = 1);

#ifdef CONFIG_NUMA_BALANCING
static int scan_entered(struct kprobe *probe, struct pt_regs *regs)
{
	struct job *job;

	/* An exiting task still does its pending work. */
	if (!current->mm || READ_ONCE(balance_jobs))
		return 0;
	rcu_read_lock();
	job = job_of(current);
	if (job && !job_is_tiered(job))
		WRITE_ONCE(current->mm->numa_next_scan, jiffies + POSTPONE_JIFFIES);
	rcu_read_unlock();
	return 0;
}

static struct kprobe probe = { .symbol_name = "task_numa_work", .pre_handler = scan_entered };

/* A process meets it at most once a second, so it stays armed while there is no job. */
static int __init balancing_init(void)
{
	int error = register_kprobe(&probe);

	if (error)
		pr_err("NUMA balancing cannot be kept from jobs (error %d); this kernel needs a port\n",
		       error);
	return error;
}

static void balancing_exit(void)
{
	unregister_kprobe(&probe);
}
#endif

MECHANISM(balancing) = {
#ifdef CONFIG_NUMA_BALANCING
	.init = balancing_init,
	.exit = balancing_exit,
#endif
	.files = FILES(&root_attr_balance_jobs),
};

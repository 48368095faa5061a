// SPDX-License-Identifier: GPL-2.0
/*
 * The hook of the fine delay. While anyone probes sys_enter, every task of the machine takes the
 * slow way into each system call, so the probe is there only while a running job asks for it.
 */
#include <linux/tracepoint.h>
#include <trace/events/syscalls.h>

#include "delay/delay.h"

static struct tracepoint *entry_point;
/* Under job_mutex. */
static bool probing;

static void entered(void *data, struct pt_regs *regs, long number)
{
	inject_syscall();
}

static int prepare(struct job *job, struct job_settings *next)
{
	int error;

	if (!next->fine_delay)
		return 0;
	if (job->paged || !timing_of(job)->sensor->peek || next->charge_local)
		return refuse(
			EINVAL,
			"fine_delay needs a direct job, whose remote accesses the pmu sensor counts\n");
	if (!entry_point)
		return refuse(EOPNOTSUPP,
			      "fine_delay needs a kernel with the sys_enter tracepoint\n");
	if (!job->cgroup || probing)
		return 0;
	error = tracepoint_probe_register(entry_point, entered, NULL);
	probing = !error;
	return error;
}

static void stop_if_unwanted(struct job *unused)
{
	struct job *job;

	list_for_each_entry(job, &running_jobs, list)
		if (job->settings.fine_delay)
			return;
	if (probing)
		tracepoint_probe_unregister(entry_point, entered, NULL);
	probing = false;
}

/* inject's exit, which comes later, waits for the last probe. */
static int __init syscalls_init(void)
{
	check_trace_callback_type_sys_enter(entered);
	entry_point = tracepoint_named("sys_enter");
	return 0;
}

MECHANISM(syscalls) = {
	.init = syscalls_init,
	.prepare = prepare,
	.apply = stop_if_unwanted,
	.stop = stop_if_unwanted,
};

// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the injector whenever the running thread returns to user mode. The kernel has
 * these notifiers for KVM; one that is built without it leaves the injector to its timer.
 */
#include <linux/stop_machine.h>
#include <linux/user-return-notifier.h>

#include "delay/delay.h"

#ifdef CONFIG_USER_RETURN_NOTIFIER
static void returned(struct user_return_notifier *notifier)
{
	inject_resumed();
}

static DEFINE_PER_CPU(struct user_return_notifier, notifiers);
static DEFINE_PER_CPU(bool, watching);

/* Call with interrupts off, and not from one. A switch hands the watch on to the next task. */
void resume_watch(bool wanted)
{
	struct user_return_notifier *notifier = this_cpu_ptr(&notifiers);

	if (wanted == this_cpu_read(watching))
		return;
	notifier->on_user_return = returned;
	if (wanted)
		user_return_notifier_register(notifier);
	else
		user_return_notifier_unregister(notifier);
	this_cpu_write(watching, wanted);
}

static int do_nothing(void *unused)
{
	return 0;
}

/*
 * Call once no job is timed, and while the probe of sched_switch is still there: the switch to the
 * stopper ends a CPU's watch, and a real-time thread cannot put that off as it could a worker. A
 * CPU that went offline has made such a switch.
 */
void resume_unwatch_all(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (READ_ONCE(per_cpu(watching, cpu))) {
			stop_machine(do_nothing, NULL, NULL);
			return;
		}
}
#else
void resume_watch(bool wanted)
{
}

void resume_unwatch_all(void)
{
}
#endif

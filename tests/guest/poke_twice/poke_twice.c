// SPDX-License-Identifier: GPL-2.0
/*
 * Works around QEMU's software CPUs. QEMU drops its translation of code before it stores to it, and
 * another CPU can translate the old bytes in between. That CPU then keeps meeting a breakpoint
 * that the kernel has taken out: Linux 6.1 spins there, and 6.12 dies. A second store of the same
 * bytes drops that translation too, while the kernel still expects the breakpoint.
 */
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/string.h>

static void notrace store_first(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
				struct ftrace_regs *arguments)
{
	const struct pt_regs *regs = ftrace_get_regs(arguments);

	memcpy((void *)regs->di, (const void *)regs->si, regs->dx);
}

static struct ftrace_ops ops = { .func = store_first, .flags = FTRACE_OPS_FL_SAVE_REGS };

static int __init poke_twice_init(void)
{
	char name[] = "text_poke_memcpy";

	return ftrace_set_filter(&ops, name, strlen(name), true) ?: register_ftrace_function(&ops);
}
module_init(poke_twice_init);

MODULE_DESCRIPTION("Stores each patch of the kernel's code twice, so that QEMU sees it");
MODULE_LICENSE("GPL");

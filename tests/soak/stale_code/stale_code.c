// SPDX-License-Identifier: GPL-2.0
/*
 * Works around QEMU for a guest that patches its kernel all the time. QEMU drops its translation of
 * code before it stores to it, and another CPU can translate the old bytes in between. That CPU
 * then traps on a breakpoint that is no longer in memory, which a real one cannot do.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/text-patching.h>

static unsigned int traps;
module_param(traps, uint, 0444);

/* Stores the byte over itself, so that QEMU translates it anew. write_cr0() would keep WP set. */
static void touch_code(u8 *code)
{
	unsigned long cr0 = read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*code)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0));
}

static int trapped(struct notifier_block *block, unsigned long why, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code;

	if (why != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;
	touch_code(code);
	regs->ip -= INT3_INSN_SIZE;
	traps++;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = trapped };

static int __init stale_code_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_code_init);

MODULE_DESCRIPTION("Resumes after a breakpoint that only QEMU's translation still has");
MODULE_LICENSE("GPL");

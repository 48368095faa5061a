// SPDX-License-Identifier: GPL-2.0
/*
 * What the injector costs a thread outside its own callbacks, where it cannot read a clock.
 * Measured once, at load, and taken off every debt. It also tries whether a thread can be delayed.
 */
#include <linux/interrupt.h>
#include <linux/mm.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>

#include "delay/delay.h"

#define TRIALS 31
#define MAX_TRIES 8
#define TRIAL_NS (4 * NSEC_PER_MSEC)
#define TRIAL_PAGES 64
/* More than a cold cache costs, and less than a hypervisor's time slice. */
#define PREEMPTED_NS (300 * NSEC_PER_USEC)
/* Larger than a core's own caches, and than its TLB reaches. */
#define BUFFER_BYTES SZ_16M

struct costs costs;

static struct hrtimer timer;
/* The last time that the interrupted loop saw; and the callback's own times. */
static u64 loop_ns, entered_ns, left_ns;

static int __init compare_u64(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* On a busy host most trials may lose the CPU to other guests. Those are left out. */
static u64 __init median(u64 *values)
{
	unsigned int count = TRIALS;

	sort(values, TRIALS, sizeof(*values), compare_u64, NULL);
	while (values[count - 1] > values[0] + PREEMPTED_NS)
		count--;
	return values[count / 2];
}

static enum hrtimer_restart trial_tick(struct hrtimer *unused)
{
	u64 now = ktime_get_ns();

	entered_ns = now - READ_ONCE(loop_ns);
	WRITE_ONCE(left_ns, now);
	return HRTIMER_NORESTART;
}

/*
 * Interrupts a loop that reads the clock, and takes the holes on both sides of the callback. The
 * loop misses the cache, as any thread with a debt does: a cold interrupt takes much longer.
 */
static void __init time_interrupt(const char *buffer, u64 *enter_ns, u64 *leave_ns)
{
	static size_t offset __initdata;

	preempt_disable();
	WRITE_ONCE(left_ns, 0);
	WRITE_ONCE(loop_ns, ktime_get_ns());
	hrtimer_start(&timer, TRIAL_NS, HRTIMER_MODE_REL_PINNED_HARD);
	while (!READ_ONCE(left_ns)) {
		offset = (offset + PAGE_SIZE + LINE_BYTES) % BUFFER_BYTES;
		READ_ONCE(buffer[offset]);
		WRITE_ONCE(loop_ns, ktime_get_ns());
	}
	*leave_ns = ktime_get_ns() - left_ns;
	*enter_ns = entered_ns;
	preempt_enable();
	cond_resched();
}

static u64 __init time_reads(const char *pages, bool clear)
{
	unsigned int level, i;
	u64 start;

	local_irq_disable();
	for (i = 0; clear && i < TRIAL_PAGES; i++) {
		const char *page = pages + i * PAGE_SIZE;
		pte_t *entry = lookup_address((unsigned long)page, &level);

		if (entry && level == PG_LEVEL_4K)
			clear_bit(_PAGE_BIT_ACCESSED, (unsigned long *)entry);
		asm volatile("invlpg (%0)" : : "r"(page) : "memory");
	}
	start = ktime_get_ns();
	for (i = 0; i < TRIAL_PAGES; i++)
		READ_ONCE(pages[i * PAGE_SIZE]);
	start = ktime_get_ns() - start;
	local_irq_enable();
	return start;
}

static struct tasklet_struct trial_tasklet;
static struct task_struct *tasklet_host;

static void note_host(struct tasklet_struct *unused)
{
	WRITE_ONCE(tasklet_host, current);
}

static enum hrtimer_restart raise_tasklet(struct hrtimer *unused)
{
	tasklet_hi_schedule(&trial_tasklet);
	WRITE_ONCE(left_ns, 1);
	return HRTIMER_NORESTART;
}

/* The switch behind 'threadirqs' is not exported. A busy ksoftirqd may take any one trial. */
static bool __init tasklets_run_on_tasks(void)
{
	tasklet_setup(&trial_tasklet, note_host);
	hrtimer_setup(&timer, raise_tasklet, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	for (int i = 0; i < TRIALS; i++) {
		bool ran;

		preempt_disable();
		WRITE_ONCE(left_ns, 0);
		WRITE_ONCE(tasklet_host, NULL);
		hrtimer_start(&timer, MIN_PERIOD_NS, HRTIMER_MODE_REL_PINNED_HARD);
		while (!READ_ONCE(left_ns))
			cpu_relax();
		ran = READ_ONCE(tasklet_host) == current;
		preempt_enable();
		hrtimer_cancel(&timer);
		tasklet_kill(&trial_tasklet);
		if (ran)
			return true;
		cond_resched();
	}
	return false;
}

static int __init cost_measure(void)
{
	static u64 first[TRIALS] __initdata, second[TRIALS] __initdata;
	char *pages = vzalloc(BUFFER_BYTES);
	u64 cleared, plain;
	int i;

	if (!pages)
		return -ENOMEM;
	for (i = 0; i < TRIALS; i++) {
		first[i] = time_reads(pages, true);
		second[i] = time_reads(pages, false);
	}
	cleared = median(first);
	plain = median(second);
	costs.refill_ns = (cleared - min(cleared, plain)) / TRIAL_PAGES;

	hrtimer_setup(&timer, trial_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	for (i = 0; i < TRIALS; i++) {
		/* So that some get through on the busiest host. */
		int tries = MAX_TRIES;

		do {
			time_interrupt(pages, &first[i], &second[i]);
		} while (first[i] + second[i] > PREEMPTED_NS && --tries);
	}
	hrtimer_cancel(&timer);
	vfree(pages);
	costs.tick_ns = median(first) + median(second);
	costs.softirqs_are_threaded = !tasklets_run_on_tasks();
	return 0;
}

static int show_costs(char *page)
{
	return sprintf(page, "tick_cost_ns %llu\nrefill_cost_ns %llu\n", costs.tick_ns,
		       costs.refill_ns);
}

MECHANISM(cost) = { .init = cost_measure, .show_stats = show_costs };

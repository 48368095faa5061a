// SPDX-License-Identifier: GPL-2.0
/*
 * The latency injector. While a thread of a timed job is on a CPU, a timer interrupts it to ask
 * the sensor how many remote accesses it made. Each adds the job's extra latency to the thread's
 * debt, which it pays by spinning in a tasklet, with interrupts on, before it returns to user mode.
 *
 * It spins in the same way while its queue at the modelled link is too long. The two overlap.
 *
 * The context switch starts the timer, so idle CPUs and other tasks get no ticks, and run time is
 * exact. Nothing cancels the timer: a tick that finds no such thread is the last.
 *
 * A tick that finds the thread in the kernel is made up for as it returns to user mode.
 *
 * With a fine delay, a thread is also sensed at each system call, and spins there itself.
 */
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>
#include <trace/events/cgroup.h>
#include <trace/events/sched.h>
#include <asm/irq_regs.h>

#include "core/trace.h"
#include "delay/delay.h"
#include "link/link.h"

#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD
/* Less than this is not worth a tasklet, and waits for the next tick. */
#define MIN_PIECE_NS 2000
/* The same for a system call, where it takes no interrupt. */
#define MIN_FINE_PIECE_NS 500
#define MAX_FINE_PIECE_NS (4 * MAX_PIECE_NS)
/* For so long after it had traffic, a thread is sensed at the shortest period. */
#define BUSY_NS (16 * MIN_PERIOD_NS)

struct injector {
	struct hrtimer timer;
	struct tasklet_struct tasklet;
	struct irq_work kick;
	struct irq_work mark;
	/* The running thread's job, if it is timed; and its account, unless none was free. */
	struct job *job;
	struct account *account;
	/* Since when the thread has run, or paid, without being counted. */
	u64 since_ns;
	/* When the piece being paid ends; else 0. */
	u64 pay_until_ns;
	bool waits_for_link;
	bool others_have_run;
	/* The thread has been in user mode since it got the CPU; and it is to be caught there. */
	bool resumed;
	bool missed;
	/* How long to wait for user mode, after a tick that found the thread in the kernel. */
	u64 retry_ns;
};

static DEFINE_PER_CPU(struct injector, injectors);
static struct tracepoint *switch_point, *attach_point;
static unsigned int users;

static void count_run_time(struct injector *cpu, u64 now)
{
	u64 ran = now - min(now, cpu->since_ns);

	job_count(cpu->job, run_ns, ran);
	if (cpu->account) {
		account_add_run(cpu->account, ran);
		cpu->account->clock_ns += ran;
	} else {
		job_count(cpu->job, unsensed_ns, ran);
	}
	cpu->since_ns = now;
}

/* How long the thread may run until the next reading, or the next piece of @due_ns. */
static u64 next_run_ns(const struct account *account, s64 due_ns)
{
	u64 left = account->period_ns - min(account->run_ns, account->period_ns);

	if (account->window_end_ns > account->clock_ns)
		left = min(left, account->window_end_ns - account->clock_ns);
	return max_t(u64, due_ns >= MIN_PIECE_NS ? min(account->gap_ns, left) : left, MIN_GAP_NS);
}

/* A timer that has expired again by the end of its interrupt makes the kernel report a hang. */
static void arm(struct injector *cpu, u64 expires)
{
	u64 soonest = ktime_get_ns() + 2 * costs.tick_ns;

	hrtimer_start(&cpu->timer, max(expires, soonest), TIMER_MODE);
}

static struct job *timed_job_of(struct task_struct *task)
{
	struct job *job;

	rcu_read_lock();
	job = job_of(task);
	/* Pairs with start_timing(). A timed job outlives the lock: see inject_resync(). */
	if (job && !smp_load_acquire(&timing_of(job)->timed))
		job = NULL;
	rcu_read_unlock();
	return job;
}

/* A job that is only profiled has no debt to take the ticks' cost from. */
static u64 shortest_period(const struct job *job)
{
	return READ_ONCE(job->settings.extra_latency_ns) || link_is_on() ? MIN_PERIOD_NS
									 : BUSY_PERIOD_NS;
}

/*
 * A thread that ends or goes to sleep may get no further tick, so it is sensed now. Short
 * runs between sleeps are left to add up, since each reading is rounded to whole accesses.
 */
static void close_reading(struct injector *cpu)
{
	struct account *account = cpu->account;
	bool stops = (current->flags & PF_EXITING) ||
		     (!task_is_running(current) && account->run_ns >= MIN_PERIOD_NS);
	struct reading reading = { .remote_share = READ_ONCE(cpu->job->remote_share) };

	if (!call_mechanism(timing_of(cpu->job)->sensor, leave, cpu->job, account, cpu->since_ns,
			    stops ? &reading : NULL))
		return;
	account_settle(cpu->job, account,
		       account_charge(cpu->job, account, &reading, cpu->since_ns), 0);
	/* Only a tick makes it pay, and with a longer period none might come between two sleeps. */
	account->period_ns = shortest_period(cpu->job);
	account->gap_ns = model_gap(account->debt_ns);
}

static bool reading_is_due(const struct account *account)
{
	return account->run_ns + EARLY_NS >= account->period_ns;
}

static void leave(struct injector *cpu)
{
	struct account *account = cpu->account;

	if (!cpu->job)
		return;
	count_run_time(cpu, ktime_get_ns());
	if (!task_is_running(current))
		job_count(cpu->job, sleeps, 1);
	if (account) {
		close_reading(cpu);
		if (current->flags & PF_EXITING)
			account_bequeath(cpu->job, account);
		account->backlog = link_leave(cpu->since_ns);
		slot_release(&account->slot);
	}
	cpu->job = NULL;
	cpu->account = NULL;
	WRITE_ONCE(cpu->pay_until_ns, 0);
}

static void enter(struct injector *cpu, struct task_struct *task)
{
	struct account *account;
	u64 expires;

	cpu->job = timed_job_of(task);
	if (!cpu->job)
		return;
	cpu->since_ns = ktime_get_ns();
	cpu->retry_ns = MIN_GAP_NS;
	cpu->resumed = false;
	account = account_claim(cpu->job, task);
	if (!account)
		return;
	cpu->account = account;
	if (reading_is_due(account) || account->debt_ns >= MIN_PIECE_NS)
		account->overdue += account->overdue < MAX_OVERDUE;
	else
		account->overdue = 0;
	cpu->missed = account->overdue == MAX_OVERDUE;
	if (timing_of(cpu->job)->sensor->enter)
		timing_of(cpu->job)->sensor->enter(cpu->since_ns);
	link_enter(account->backlog, cpu->since_ns);

	expires = cpu->since_ns + next_run_ns(account, account->debt_ns);
	if (!hrtimer_is_queued(&cpu->timer) || hrtimer_get_expires(&cpu->timer) > expires ||
	    cpu->timer.base->cpu_base->cpu != smp_processor_id())
		arm(cpu, expires);
}

static void switched(void *data, bool preempt, struct task_struct *prev,
		     struct task_struct *next SWITCH_STATE_PARAMETER)
{
	struct injector *cpu = this_cpu_ptr(&injectors);

	leave(cpu);
	enter(cpu, next);
	resume_watch(cpu->account);
}

static void resync_cpu(void *unused)
{
	struct injector *cpu = this_cpu_ptr(&injectors);

	if (timed_job_of(current) != cpu->job) {
		leave(cpu);
		enter(cpu, current);
	}
}

/*
 * Has every CPU look again at the job of its running thread. CPUs take a job only with interrupts
 * off, so none holds one afterwards that was not timed before the call.
 */
void inject_resync(void)
{
	on_each_cpu(resync_cpu, NULL, true);
}

static void resync_work_fn(struct work_struct *work)
{
	inject_resync();
}

static DECLARE_WORK(resync_work, resync_work_fn);

/* A thread that joins a job may not pass through a context switch for seconds. */
static void attached(void *data, struct cgroup *cgroup, const char *path, struct task_struct *task,
		     bool threadgroup)
{
	schedule_work(&resync_work);
}

/* Returns false if neither the sensor nor its stand-in can tell now. */
static bool sense(struct injector *cpu, unsigned long ip, struct reading *reading)
{
	const struct sensor_ops *sensor = timing_of(cpu->job)->sensor, *other = sensor->stand_in;

	if (sensor->sense(cpu->job, cpu->account, cpu->since_ns, ip, reading))
		return true;
	if (!other || !other->sense(cpu->job, cpu->account, cpu->since_ns, ip, reading))
		return false;
	job_count(cpu->job, fallback_ns, cpu->account->run_ns);
	return true;
}

static void count_overhead(struct injector *cpu, u64 owed_ns, u64 cost_ns)
{
	account_settle(cpu->job, cpu->account, owed_ns, cost_ns);
	job_count(cpu->job, overhead_ns, cost_ns);
}

static u64 next_period(const struct injector *cpu, const struct reading *reading, u64 run_ns,
		       u64 owed_ns)
{
	const struct account *account = cpu->account;
	u64 period_ns = reading->next_ns ?: model_period(account->period_ns, account->debt_ns);

	if (link_is_on() && account->quiet_ns < BUSY_NS)
		return MIN_PERIOD_NS;
	return max(model_pace(period_ns, run_ns, owed_ns), shortest_period(cpu->job));
}

/* Returns the time until the next tick. The caller starts the tasklet, if pay_until_ns is set. */
static u64 tick_in_user_mode(struct injector *cpu, struct pt_regs *regs, u64 interrupt_ns)
{
	struct account *account = cpu->account;
	struct reading reading = { .remote_share = READ_ONCE(cpu->job->remote_share) };
	u64 run_ns = account->run_ns;
	bool reads = reading_is_due(account), sensed = reads && sense(cpu, regs->ip, &reading);
	u64 owed = sensed ? account_charge(cpu->job, account, &reading, cpu->since_ns) : 0;
	/* Pairs with timing_observe(). */
	observer_t observer = smp_load_acquire(&timing_of(cpu->job)->observer);
	u64 observer_ns = observer ? observer(cpu->job, account) : 0;
	u64 link_ns = link_wait_ns(account->grain, cpu->since_ns), now = ktime_get_ns();
	s64 due, piece;

	count_overhead(cpu, owed,
		       reading.cost_ns + observer_ns + now - cpu->since_ns + interrupt_ns);
	cpu->since_ns = now;
	cpu->retry_ns = MIN_GAP_NS;
	cpu->missed = false;
	due = max_t(s64, account->debt_ns, link_ns);
	if (sensed)
		account->period_ns = next_period(cpu, &reading, run_ns, owed);
	/* System calls may take all the readings, and leave the link's waits to the ticks. */
	if (sensed || READ_ONCE(cpu->job->settings.fine_delay))
		account->gap_ns = model_gap(due);
	if (due <= MAX_PIECE_NS)
		account->overdue = 0;
	/* Threads that find the sensor busy must not all come back at once, tick after tick. */
	if (due < MIN_PIECE_NS)
		return max_t(u64, next_run_ns(account, 0), reads && !sensed ? EARLY_NS : 0);

	piece = min(due, MAX_PIECE_NS);
	cpu->waits_for_link = link_ns;
	cpu->others_have_run = false;
	WRITE_ONCE(cpu->pay_until_ns, now + piece);
	return piece + next_run_ns(account, due - piece);
}

/* The thread may hold locks, or be changing its page tables: neither sense nor pay. */
static u64 tick_in_kernel(struct injector *cpu)
{
	count_overhead(cpu, 0, costs.tick_ns);
	if (cpu->resumed) {
		cpu->missed = true;
		return MAX_PERIOD_NS;
	}
	cpu->retry_ns = min_t(u64, 4 * cpu->retry_ns, shortest_period(cpu->job));
	return cpu->retry_ns;
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct injector *cpu = this_cpu_ptr(&injectors);
	struct pt_regs *regs = get_irq_regs();
	bool user = regs && user_mode(regs);
	u64 now = ktime_get_ns(), wait;

	/* The timer of a CPU that went offline fires on another. */
	if (timer != &cpu->timer || !cpu->account)
		return HRTIMER_NORESTART;

	if (cpu->pay_until_ns && !user && now < cpu->pay_until_ns + MIN_PERIOD_NS) {
		arm(cpu, max(now, cpu->pay_until_ns) + MIN_GAP_NS);
		return HRTIMER_NORESTART;
	}
	/* A tasklet that has not run by now was put off, and must not spin late. */
	WRITE_ONCE(cpu->pay_until_ns, 0);
	count_run_time(cpu, now);
	wait = user ? tick_in_user_mode(cpu, regs, costs.tick_ns) : tick_in_kernel(cpu);
	if (cpu->pay_until_ns)
		tasklet_hi_schedule(&cpu->tasklet);
	arm(cpu, cpu->since_ns + wait);
	return HRTIMER_NORESTART;
}

/* The current thread is about to enter user mode, and so holds nothing. Interrupts are off. */
void inject_resumed(void)
{
	struct injector *cpu = this_cpu_ptr(&injectors);
	bool wakes = !cpu->resumed;
	u64 wait;

	if (!cpu->account)
		return;
	cpu->resumed = true;
	if (!cpu->missed) {
		/* A system call may come sooner than a timer can. */
		cpu->missed = wakes && cpu->account->overdue;
		return;
	}
	if (cpu->pay_until_ns)
		return;
	count_run_time(cpu, ktime_get_ns());
	wait = tick_in_user_mode(cpu, task_pt_regs(current), 0);
	/* A tasklet that no interrupt has started would run in ksoftirqd. */
	if (cpu->pay_until_ns)
		irq_work_queue(&cpu->kick);
	arm(cpu, cpu->since_ns + wait);
}

static void kicked(struct irq_work *work)
{
	tasklet_hi_schedule(&container_of(work, struct injector, kick)->tasklet);
}

/* A spin goes to the debt first. What the link asked for beyond that is no credit. */
static void count_spin(struct injector *cpu, u64 spun)
{
	u64 paid = cpu->waits_for_link ? model_clamp(cpu->account->debt_ns, 0, spun) : spun;

	account_settle(cpu->job, cpu->account, 0, paid);
	job_count(cpu->job, delay_ns, paid);
	job_count(cpu->job, link_wait_ns, spun - paid);
	WRITE_ONCE(cpu->account->totals.delay_ns, cpu->account->totals.delay_ns + spun - paid);
	link_note_stall(spun - paid);
	trace_tieremu_delay(cpu->job, paid, spun - paid, cpu->account->debt_ns);
}

/* The spin holds nothing up: it ends for another task, a signal, or any other softirq. */
static bool may_spin(const struct injector *cpu)
{
	return ktime_get_ns() < READ_ONCE(cpu->pay_until_ns) && !cpu_is_wanted() &&
	       !task_sigpending(current) && !local_softirq_pending();
}

/* A context switch or the end of the job clears pay_until_ns, so no other task pays. */
static void spin(struct injector *cpu)
{
	u64 now;

	while (may_spin(cpu))
		cpu_relax();

	local_irq_disable();
	if (cpu->pay_until_ns) {
		now = ktime_get_ns();
		count_spin(cpu, now - cpu->since_ns);
		if (now + MIN_PIECE_NS < cpu->pay_until_ns)
			arm(cpu, now + MIN_GAP_NS);
		cpu->since_ns = now;
		cpu->pay_until_ns = 0;
	}
	local_irq_enable();
}

static void marked(struct irq_work *work)
{
}

/*
 * A kernel that times interrupts takes a softirq's time from the task, whose delay would then use
 * none of its share of the CPU. It books time at each interrupt, by the context that this finds. So
 * the spin counts as a section with softirqs off, and ends with an interrupt.
 */
static void spin_as_task(struct injector *cpu)
{
	u64 now;

	preempt_count_add(SOFTIRQ_DISABLE_OFFSET - SOFTIRQ_OFFSET);
	spin(cpu);
	irq_work_queue(&cpu->mark);
	while (irq_work_is_busy(&cpu->mark))
		cpu_relax();
	preempt_count_sub(SOFTIRQ_DISABLE_OFFSET - SOFTIRQ_OFFSET);

	local_irq_disable();
	if (cpu->account) {
		now = ktime_get_ns();
		count_overhead(cpu, 0, now - cpu->since_ns);
		cpu->since_ns = now;
	}
	local_irq_enable();
}

static void pay(struct tasklet_struct *tasklet)
{
	struct injector *cpu = this_cpu_ptr(&injectors);

	if (tasklet != &cpu->tasklet)
		return;
	/*
	 * Softirqs that were raised along with this one come after it, and are no longer pending.
	 */
	if (!cpu->others_have_run) {
		cpu->others_have_run = true;
		tasklet_hi_schedule(tasklet);
	} else if (IS_ENABLED(CONFIG_IRQ_TIME_ACCOUNTING) && READ_ONCE(cpu->pay_until_ns)) {
		spin_as_task(cpu);
	} else {
		spin(cpu);
	}
}

/* Returns whether the thread is to spin. Most calls of a thread that owes nothing end at peek(). */
static bool sense_at_syscall(struct injector *cpu)
{
	struct job *job = cpu->job;
	struct account *account = cpu->account;
	const struct sensor_ops *sensor = timing_of(job)->sensor;
	struct reading reading = { .remote_share = READ_ONCE(job->remote_share) };
	u64 likely_ns = sensor->peek(job, account) * READ_ONCE(job->settings.extra_latency_ns);
	u64 owed = 0, now;

	if (max(account->debt_ns, 0LL) + likely_ns < MIN_FINE_PIECE_NS)
		return false;
	count_run_time(cpu, ktime_get_ns());
	if (likely_ns && sensor->sense(job, account, cpu->since_ns, 0, &reading))
		owed = account_charge(job, account, &reading, cpu->since_ns);
	now = ktime_get_ns();
	count_overhead(cpu, owed, now - cpu->since_ns);
	cpu->since_ns = now;
	job_count(job, fine_ns, owed);
	if (reading.lines && link_is_on())
		account->period_ns = MIN_PERIOD_NS;
	if (account->debt_ns <= 0)
		return false;
	cpu->waits_for_link = false;
	WRITE_ONCE(cpu->pay_until_ns, now + min(account->debt_ns, MAX_FINE_PIECE_NS));
	return true;
}

/* The current task is entering a system call, which may send a reply. It holds nothing. */
void inject_syscall(void)
{
	struct injector *cpu;
	bool pays;

	if (likely(!this_cpu_read(injectors.account)))
		return;
	preempt_disable();
	cpu = this_cpu_ptr(&injectors);
	local_irq_disable();
	pays = cpu->account && READ_ONCE(cpu->job->settings.fine_delay) && !cpu->pay_until_ns &&
	       sense_at_syscall(cpu);
	local_irq_enable();
	if (pays)
		spin(cpu);
	preempt_enable();
}

/* The hooks are armed only while a job is timed. Call both under job_mutex. */
int inject_get(void)
{
	int error;

	if (!users) {
		error = tracepoint_probe_register(switch_point, switched, NULL);
		if (error)
			return error;
		error = tracepoint_probe_register(attach_point, attached, NULL);
		if (error) {
			tracepoint_probe_unregister(switch_point, switched, NULL);
			return error;
		}
	}
	users++;
	return 0;
}

void inject_put(void)
{
	if (--users)
		return;
	resume_unwatch_all();
	tracepoint_probe_unregister(attach_point, attached, NULL);
	tracepoint_probe_unregister(switch_point, switched, NULL);
}

static int __init inject_init(void)
{
	int i;

	/* Neither tracepoint is exported, and a probe that is registered by name has no type. */
	check_trace_callback_type_sched_switch(switched);
	check_trace_callback_type_cgroup_attach_task(attached);
	switch_point = tracepoint_named("sched_switch");
	attach_point = tracepoint_named("cgroup_attach_task");
	if (!switch_point || !attach_point) {
		pr_err("this kernel lacks the sched_switch or cgroup_attach_task tracepoint\n");
		return -EOPNOTSUPP;
	}
	for_each_possible_cpu(i) {
		struct injector *cpu = per_cpu_ptr(&injectors, i);

		hrtimer_setup(&cpu->timer, tick, CLOCK_MONOTONIC, TIMER_MODE);
		tasklet_setup(&cpu->tasklet, pay);
		init_irq_work(&cpu->kick, kicked);
		init_irq_work(&cpu->mark, marked);
	}
	return 0;
}

static void inject_exit(void)
{
	int i;

	tracepoint_synchronize_unregister();
	cancel_work_sync(&resync_work);
	for_each_possible_cpu(i) {
		struct injector *cpu = per_cpu_ptr(&injectors, i);

		hrtimer_cancel(&cpu->timer);
		irq_work_sync(&cpu->kick);
		tasklet_kill(&cpu->tasklet);
	}
}

MECHANISM(inject) = { .init = inject_init, .exit = inject_exit };

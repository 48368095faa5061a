/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The delay of a job's threads, and the sensors that it rests on.
 *
 * The hooks are the probes of sched_switch (under the run queue's lock) and of cgroup_attach_task,
 * the tick (a hard interrupt), the notifier of a return to user mode (a task, interrupts off), the
 * probe of sys_enter (a task), and the tasklet that pays. None sleeps, allocates or takes a mutex.
 * The probe of sched_switch must also wake nothing, so it queues no work. It may fire a tracepoint,
 * whose consumers defer their wake-ups as those of sched_switch do. At unload it remains to wait
 * for the last of each.
 *
 * The injector's per-CPU state is touched only by its own CPU, with interrupts off; a spin
 * alone uses it with them on, and cannot be preempted. It points to a timed job outside RCU, until
 * inject_resync(). The timer and the tasklet of a CPU that went offline may run on another, and
 * then do nothing. A CPU's list of return notifiers has no lock, so no interrupt changes it.
 *
 * Accounts and samplers are slots: whoever holds a slot's busy flag owns it, and nobody waits for
 * one. Their tables are made under job_mutex, and freed with the job. They hold numbers and user
 * addresses, and never a pointer to a task, an address space or a page table. What ended threads
 * left is per CPU, and only that CPU writes it.
 */
#ifndef TIEREMU_DELAY_H
#define TIEREMU_DELAY_H

#include "core/mechanism.h"
#include "delay/slots.h"

/*
 * A thread that wakes should pay within its work, and not as a longer sleep. So many times may
 * that work end before it is caught, until the thread pays as it wakes.
 */
#define MAX_OVERDUE 8

/* One thread's standing with the injector. The sensors' thread_bytes follow it. */
struct account {
	struct slot slot;
	s64 debt_ns;
	/* Anyone may read these at any time. */
	struct thread_totals totals;
	/* All its run time; what the sensor has not looked at, and how much to gather until it
	 * does. */
	u64 clock_ns;
	u64 run_ns;
	u64 period_ns;
	/* The run time between two payments. */
	u64 gap_ns;
	/* How often it has come back to a CPU with a reading or a payment overdue. */
	unsigned int overdue;
	/* For model_calibrate(). */
	u64 spare_waits;
	/* Its queue at the link while it is off the CPU, and the lump that the queue grows by. */
	u64 backlog;
	u64 grain;
	/* Run time since it last had traffic worth following. */
	u64 quiet_ns;
	/* The observer's, by clock_ns. The thread gets a tick at window_end_ns, unless that is 0.
	 */
	u64 window_end_ns;
	u64 observed_ns;
	u64 round;
	u64 round_seen_ns;
};

/* What a sensor saw of one thread since it last looked. */
struct reading {
	/* Loads from the remote tier, and how many of them it waited for, one after another. */
	u64 accesses;
	u64 waits;
	/* The fewest waits that leave a core time to fetch its lines. */
	u64 least_waits;
	/* Cache lines that came over the link, and the largest lump that the sensor sees them in.
	 */
	u64 lines;
	u64 grain_lines;
	/* What sensing will cost the thread after the tick has ended. */
	u64 cost_ns;
	/* The run time until the sensor wants to look again; 0 if it does not mind. */
	u64 next_ns;
	/* Of the memory that is in use, in WHOLEs. */
	u64 remote_share;
};

/* A sensor is a mechanism that registers one of these. Only name and sense() are needed. */
struct sensor_ops {
	const char *name;
	/* What is asked when sense() fails. It needs no start(). */
	const struct sensor_ops *stand_in;
	bool needs_small_pages;
	/* Zeroed state for each thread. sensor_register() sets the offset. */
	size_t thread_bytes, thread_offset;

	/* Under job_mutex, but for the first. */
	bool (*is_ready)(void);
	int (*check)(const struct job_settings *settings);
	/* Makes the job's tables, unless it has them. */
	int (*make_tables)(struct job *job);
	/* As the job becomes timed, which stop() undoes even if it fails; and at each change. */
	int (*start)(struct job *job);
	void (*stop)(struct job *job);

	/* For the current thread, with interrupts off. It gets a CPU. */
	void (*enter)(u64 now);
	/* It gives the CPU up. Returns whether it filled in @last, which may be NULL. */
	bool (*leave)(struct job *job, struct account *account, u64 now, struct reading *last);
	/* It is in user mode at @ip. Covers its account's run_ns, or returns false. */
	bool (*sense)(struct job *job, struct account *account, u64 now, unsigned long ip,
		      struct reading *reading);
	/* Its remote accesses since then, at little cost. A fine delay needs this. */
	u64 (*peek)(struct job *job, struct account *account);
};

extern struct sensor_ops pagetable_sensor;

int sensor_register(struct sensor_ops *sensor);

static inline void *thread_state(struct account *account, const struct sensor_ops *sensor)
{
	return (void *)account + sensor->thread_offset;
}

/* Called at each tick in user mode. Returns what it will cost the thread after that. */
typedef u64 (*observer_t)(struct job *job, struct account *account);

/* Written under job_mutex. */
struct timing {
	/* Fixed while the job runs. */
	const struct sensor_ops *sensor;
	bool timed;
	/* Counts the times that it became timed. */
	unsigned int epoch;
	observer_t observer;
	struct slots accounts;
};

extern struct mechanism_ops timing_ops;

static inline struct timing *timing_of(const struct job *job)
{
	return job_state(job, &timing_ops);
}

int timing_observe(struct job *job, observer_t observer);

/* The self-test charges the local tier's accesses in place of the remote tier's. */
static inline bool job_charges_local(const struct job *job)
{
	return READ_ONCE(job->settings.charge_local);
}

/* What an access that is charged takes by itself. */
static inline u64 job_native_ns(const struct job *job)
{
	return job_charges_local(job) ? READ_ONCE(tiers.local_latency_ns)
				      : READ_ONCE(tiers.native_latency_ns);
}

struct account *account_claim(struct job *job, struct task_struct *task);
void account_add_run(struct account *account, u64 ns);
u64 account_charge(struct job *job, struct account *account, struct reading *reading, u64 now);
void account_settle(struct job *job, struct account *account, u64 owed_ns, u64 paid_ns);
void account_bequeath(struct job *job, struct account *account);

int inject_get(void);
void inject_put(void);
void inject_resync(void);
void inject_resumed(void);
void inject_syscall(void);
void resume_watch(bool wanted);
void resume_unwatch_all(void);

struct costs {
	/* From the interrupted code into a timer's callback, and back. */
	u64 tick_ns;
	/* The first access to a page whose accessed bit was cleared. */
	u64 refill_ns;
	/* Tasklets run in ksoftirqd, and never on top of the task that was interrupted. */
	bool softirqs_are_threaded;
};

extern struct costs costs;

#endif

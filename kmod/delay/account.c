// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread's debt: what a reading adds to it, and what is paid. All but the sum is for the CPU
 * that holds the account, with interrupts off.
 *
 * What a thread owes as it ends goes to the job's next thread on that CPU. So the debts of threads
 * that ran one after another add up, and those of threads that ran side by side still overlap.
 */
#include <linux/module.h>
#include <linux/sched/signal.h>

#include "core/trace.h"
#include "delay/delay.h"
#include "link/link.h"

/* With this many lines a reading, a thread has traffic that is worth following. */
#define BUSY_LINES 256
/* A count this old describes no one period, and would overflow the model. */
#define MAX_RUN_NS (4 * MAX_PERIOD_NS)

/* Left on a CPU by threads that ended there: debt, and run time to be sensed. */
struct bequest {
	u64 debt_ns;
	u64 run_ns;
};

extern struct mechanism_ops account_ops;

static struct bequest *bequest_on(const struct job *job, int cpu)
{
	return job_cpu_state(job, &account_ops, cpu);
}

void account_add_run(struct account *account, u64 ns)
{
	account->run_ns = min_t(u64, account->run_ns + ns, MAX_RUN_NS);
}

void account_settle(struct job *job, struct account *account, u64 owed_ns, u64 paid_ns)
{
	s64 lost = model_settle(&account->debt_ns, owed_ns, paid_ns);

	job_count(job, owed_ns, owed_ns);
	if (lost > 0)
		job_count(job, unpaid_ns, lost);
}

static u64 calibrated_waits(const struct job *job, struct account *account,
			    const struct reading *reading)
{
	u64 remote_run_ns = account->run_ns * reading->remote_share / WHOLE;
	/* No thread waits for more than it runs. */
	u64 blind = min_t(u64, READ_ONCE(job->settings.blind_waits_per_s),
			  NSEC_PER_SEC / job_native_ns(job));
	u64 waits = model_calibrate(&account->spare_waits, reading->waits,
				    READ_ONCE(job->settings.wait_percent), blind, remote_run_ns);

	return max(waits, reading->least_waits);
}

/* The write-backs that go with reading @bytes. */
static u64 count_writes(struct job *job, u64 bytes)
{
	u64 reads = mix_counted_reads() ?: READ_ONCE(job->settings.read_percent);
	u64 written = reads ? bytes * (100 - reads) / reads : 0;

	job_count(job, link_write_bytes, written);
	job_count(job, unknown_mix_bytes, reads ? 0 : bytes);
	return written;
}

/* Books a reading, and returns the delay that it comes to. */
u64 account_charge(struct job *job, struct account *account, struct reading *reading, u64 now)
{
	/* A stream's prefetches do not wait in turn: the link's rate is what holds it back. */
	u64 streamed = (reading->lines - min(reading->lines, reading->accesses)) /
		       (PAGE_SIZE / LINE_BYTES - 1);
	u64 bytes = reading->lines * LINE_BYTES, queue_ns = 0, owed_ns;

	job_count(job, sensed_waits, reading->waits);
	reading->waits = calibrated_waits(job, account, reading);
	account->grain = reading->grain_lines * LINE_BYTES;
	if (!job_charges_local(job))
		queue_ns = link_send(bytes, count_writes(job, bytes), account->grain, now) *
			   (reading->waits - min(reading->waits, streamed));
	owed_ns = reading->waits * READ_ONCE(job->settings.extra_latency_ns) + queue_ns;
	trace_tieremu_reading(job, account->run_ns, reading->accesses, reading->waits, bytes,
			      owed_ns);
	account->quiet_ns = reading->lines < BUSY_LINES ? account->quiet_ns + account->run_ns : 0;
	account->run_ns = 0;

	WRITE_ONCE(account->totals.remote_accesses,
		   account->totals.remote_accesses + reading->accesses);
	WRITE_ONCE(account->totals.delay_ns, account->totals.delay_ns + owed_ns);
	job_count(job, remote_accesses, reading->accesses);
	job_count(job, waits, reading->waits);
	job_count(job, link_bytes, bytes);
	job_count(job, queue_ns, queue_ns);
	return owed_ns;
}

/* The current thread is ending. */
void account_bequeath(struct job *job, struct account *account)
{
	struct bequest *here = bequest_on(job, smp_processor_id());
	s64 debt_ns = here->debt_ns;

	job_count(job, unpaid_ns, model_settle(&debt_ns, max(account->debt_ns, 0LL), 0));
	WRITE_ONCE(here->debt_ns, debt_ns);
	here->run_ns = min_t(u64, here->run_ns + account->run_ns, MAX_RUN_NS);
	/* The last accessed bits went with the address space. */
	if (!atomic_read(&current->signal->live))
		job_count(job, unsensed_ns, min(account->run_ns, account->period_ns));
	account->debt_ns = 0;
	account->run_ns = 0;
	account->period_ns = MIN_PERIOD_NS;
}

static void inherit(struct job *job, struct account *account)
{
	struct bequest *here = bequest_on(job, smp_processor_id());

	if (!here->debt_ns && !here->run_ns)
		return;
	job_count(job, unpaid_ns, model_settle(&account->debt_ns, here->debt_ns, 0));
	account_add_run(account, here->run_ns);
	WRITE_ONCE(here->debt_ns, 0);
	here->run_ns = 0;
	/* It may not live to see a tick either. */
	account->overdue = MAX_OVERDUE;
}

/* 0 for a task that has been reaped. */
static pid_t own_process_id(struct task_struct *task)
{
	struct pid *pid;
	pid_t id;

	rcu_read_lock();
	pid = pid_alive(task) ? READ_ONCE(task->signal->pids[PIDTYPE_TGID]) : NULL;
	id = pid ? pid->numbers[pid->level].nr : 0;
	rcu_read_unlock();
	return id;
}

/* For a task that is getting this CPU. Returns NULL if no account is free. */
struct account *account_claim(struct job *job, struct task_struct *task)
{
	struct slots *accounts = &timing_of(job)->accounts;
	struct account *account;
	struct slot *slot;
	bool recycled;

	slot = slot_claim(accounts, task->pid, &recycled);
	if (!slot)
		return NULL;
	account = container_of(slot, struct account, slot);
	if (recycled) {
		job_count(job, unpaid_ns, max(account->debt_ns, 0LL));
		job_count(job, unsensed_ns, account->run_ns);
		slot_clear(accounts, slot);
		account->period_ns = MIN_PERIOD_NS;
		account->gap_ns = MIN_PERIOD_NS;
		WRITE_ONCE(account->totals.process, own_process_id(task));
		WRITE_ONCE(account->totals.thread, task->pid);
	}
	/* Neither kind will be in user mode again, to pay. */
	if (!(task->flags & (PF_EXITING | PF_IO_WORKER)))
		inherit(job, account);
	return account;
}

/* What the job's threads, living or not, have yet to pay. */
static int show_debt(struct job *job, char *page)
{
	const struct slots *accounts = &timing_of(job)->accounts;
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(bequest_on(job, cpu)->debt_ns);
	for (unsigned int i = 0; accounts->records && i < 1U << accounts->bits; i++) {
		struct slot *slot = slot_at(accounts, i);

		sum += max(READ_ONCE(container_of(slot, struct account, slot)->debt_ns), 0LL);
	}
	return sprintf(page, "debt_ns %llu\n", sum);
}

/* configfs asks for the size first. The table never changes its size once it is there. */
static ssize_t job_threads_read(struct config_item *item, void *buffer, size_t bytes)
{
	const struct slots *accounts = &timing_of(to_job(item))->accounts;
	struct thread_totals *totals = buffer;
	size_t count;

	if (mutex_lock_killable(&job_mutex))
		return -EINTR;
	count = accounts->records ? 1U << accounts->bits : 0;
	mutex_unlock(&job_mutex);
	for (size_t i = 0; i < min(count, bytes / sizeof(*totals)); i++) {
		struct account *account = container_of(slot_at(accounts, i), struct account, slot);

		totals[i] = (struct thread_totals){
			.thread = READ_ONCE(account->totals.thread),
			.process = READ_ONCE(account->totals.process),
			.remote_accesses = READ_ONCE(account->totals.remote_accesses),
			.delay_ns = READ_ONCE(account->totals.delay_ns),
		};
	}
	return count * sizeof(*totals);
}
CONFIGFS_BIN_ATTR_RO(job_, threads, NULL, 0);

MECHANISM(account) = { .job_binary_file = &job_attr_threads,
		       .show_job_stats = show_debt,
		       .cpu_bytes = sizeof(struct bequest) };

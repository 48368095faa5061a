// SPDX-License-Identifier: GPL-2.0
/*
 * The time that a request to the pool takes: the latency of the calling task's job, or its turn on
 * the modelled link if that ends later. Tasks outside jobs, kswapd among them, are not delayed.
 *
 * A request holds no pointer to its job while it waits, so it keeps no job from being removed.
 */
#include <linux/sched/signal.h>

#include "core/trace.h"
#include "link/link.h"
#include "swapdev/swapdev.h"

/* Eight times a running mean of how late a sleep ends. Racing updates lose only a sample. */
static DEFINE_PER_CPU(u64, lateness) = 8 * 50 * NSEC_PER_USEC;

void transfer_begin(struct transfer *transfer, unsigned int bytes, bool write)
{
	struct job *job;

	*transfer = (struct transfer){ .bytes = bytes, .write = write };
	rcu_read_lock();
	/* A task that has been killed will not wait, so it must not book the link for others. */
	job = bytes && !fatal_signal_pending(current) ? job_of(current) : NULL;
	if (job) {
		transfer->start_ns = ktime_get_ns();
		transfer->due_ns = transfer->start_ns + READ_ONCE(job->settings.request_latency_ns);
		transfer->link_ns =
			link_delay_ns(bytes, write, transfer->start_ns, transfer->due_ns);
	}
	rcu_read_unlock();
}

/* Sleeps through as much as a late wake-up allows, and spins for the rest. A kill ends both. */
static u64 wait_until(u64 due_ns)
{
	u64 now = ktime_get_ns(), mean = this_cpu_read(lateness);
	u64 sleep_ns = model_sleep(due_ns - min(due_ns, now), mean / 8);

	if (sleep_ns) {
		ktime_t wake = now + sleep_ns;

		set_current_state(TASK_KILLABLE);
		schedule_hrtimeout(&wake, HRTIMER_MODE_ABS);
		now = ktime_get_ns();
		model_fade(&mean, model_clamp(now - wake, 0, MAX_LATENESS_NS), 8);
	} else {
		/* Or a few slow wake-ups would be the last. */
		mean -= mean / 1024;
	}
	if (sleep_ns || due_ns > now + MIN_SLEEP_NS)
		this_cpu_write(lateness, mean);
	for (; now < due_ns && !fatal_signal_pending(current); now = ktime_get_ns()) {
		cond_resched();
		cpu_relax();
	}
	return now;
}

void transfer_end(const struct transfer *transfer)
{
	u64 due_ns = transfer->due_ns + transfer->link_ns, now;
	struct job *job;

	if (!transfer->start_ns)
		return;
	now = wait_until(due_ns);

	rcu_read_lock();
	job = job_of(current);
	if (job && transfer->write) {
		job_count(job, pool_write_bytes, transfer->bytes);
		job_count(job, pool_write_ns, now - transfer->start_ns);
	} else if (job) {
		job_count(job, pool_reads, 1);
		job_count(job, pool_read_bytes, transfer->bytes);
		job_count(job, pool_read_ns, now - transfer->start_ns);
		job_count(job, pool_late_ns, now - min(now, due_ns));
		job_count(job, link_bytes, transfer->bytes);
	}
	if (job) {
		job_count(job, link_wait_ns, transfer->link_ns);
		trace_tieremu_pool_request(job, transfer->write, transfer->bytes,
					   now - transfer->start_ns, transfer->link_ns);
	}
	rcu_read_unlock();
}

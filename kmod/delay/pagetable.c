// SPDX-License-Identifier: GPL-2.0
/*
 * The sensor that needs no PMU. It scales a sample of accessed bits up to the accesses of an
 * address space, leaves out those that the cache served, and shares the rest among the threads.
 */
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "delay/sample.h"

/* A process that was sensed this recently shares the cache. */
#define NEIGHBOUR_JIFFIES (HZ / 4)
#define NEIGHBOUR_SWEEPS 16
/* From half of the cache to so many times it, a set's misses depend on what no bit tells. */
#define MARGINAL_CACHES 3

/*
 * Local pages are left alone while a sweep finds less than so much of the cache touched remotely.
 */
#define FEW_PAGES_SHIFT (PAGE_SHIFT + 4)

/* Places in the code are hashed, 16 bytes at a time, and forgotten after so many sweeps. */
#define PLACE_BITS 8
#define PLACE_SWEEPS 2048
#define PLACE_SHARED U32_MAX

struct sampler {
	struct slot slot;
	/* Also read, without the slot, by the samplers of the job's other processes. */
	u64 hot_pages;
	u64 set_pages;
	u64 others_hot_pages;
	u64 others_set_pages;

	u64 sweeps;
	unsigned int epoch;
	u64 period_ns;
	/* Its anonymous and shared pages at the last sweep. */
	unsigned long data_pages;

	struct {
		struct touches remote;
		struct touches local;
		struct reuse reuse;
		u64 data;
		u64 remote_data;
		u64 new_pages;
		u64 scattered;
		u64 streamed_pages;
		u64 waits;
		u64 run_ns;
	} means;
	u64 held_in_flight;

	struct supply waits;
	struct supply lines;
	u64 grain_lines;

	/* The thread that was found at each place, and the last one that came at all. */
	u32 places[1 << PLACE_BITS];
	u32 last_thread;

	struct sample sample;
};

struct tables {
	struct slots samplers;
	struct flush_list __percpu *flush_lists;
};

/* The last sweep that a thread has seen, and when, by its clock_ns. */
struct seen {
	u64 sweep;
	u64 at_ns;
};

extern struct mechanism_ops pagetable_ops;

static struct tables *tables_of(const struct job *job)
{
	return job_state(job, &pagetable_ops);
}

static bool is_observed(const struct job *job)
{
	return READ_ONCE(timing_of(job)->observer);
}

/* The job's other processes compete for the same cache. */
static void count_neighbours(struct job *job, struct sampler *sampler)
{
	const struct slots *samplers = &tables_of(job)->samplers;
	unsigned int i;

	sampler->others_hot_pages = 0;
	sampler->others_set_pages = 0;
	for (i = 0; i < 1U << samplers->bits; i++) {
		struct sampler *other = container_of(slot_at(samplers, i), struct sampler, slot);

		if (other == sampler ||
		    time_after(jiffies, READ_ONCE(other->slot.used_at) + NEIGHBOUR_JIFFIES))
			continue;
		sampler->others_hot_pages += READ_ONCE(other->hot_pages);
		sampler->others_set_pages += READ_ONCE(other->set_pages);
	}
}

/* The remote pages that the kernel has cleared for the process since the last call. */
static u64 count_new_pages(struct sampler *sampler)
{
	unsigned long pages = data_pages(current->mm);
	unsigned long more = pages - min(pages, sampler->data_pages);

	sampler->data_pages = pages;
	return more * model_ratio(sampler->sample.new_remote, sampler->sample.new_data) / WHOLE;
}

/* Returns the pages of the job that compete for the cache. */
static u64 size_working_set(struct job *job, struct sampler *sampler, const struct census *census,
			    u64 cache)
{
	u64 limit = min_t(u64, MARGINAL_CACHES * cache, get_mm_rss(current->mm));

	model_note_reuse(&sampler->means.reuse, &census->reuse);
	WRITE_ONCE(sampler->hot_pages, sampler->means.reuse.hot / MEAN_SWEEPS);
	WRITE_ONCE(sampler->set_pages, model_set_pages(&sampler->means.reuse, limit));
	if (sampler->sweeps % NEIGHBOUR_SWEEPS == HISTORY + 1)
		count_neighbours(job, sampler);
	return sampler->set_pages + sampler->others_set_pages;
}

/* Puts the waits and lines that @misses come to into the supplies. Returns the accesses. */
static u64 fill_supplies(struct job *job, struct sampler *sampler, const struct misses *misses,
			 u64 new_pages, bool marginal)
{
	u64 native_ns = job_native_ns(job), in_flight, streaming, scattered, bulk, dropped;

	model_mean(&sampler->means.scattered, misses->scattered);
	model_mean(&sampler->means.streamed_pages, misses->streamed_pages);
	in_flight = model_in_flight(sampler->means.scattered, sampler->means.run_ns, native_ns);
	in_flight = model_hold_in_flight(&sampler->held_in_flight, in_flight);
	streaming = model_in_flight(sampler->means.streamed_pages * PAGE_LINES,
				    sampler->means.run_ns, native_ns);
	scattered = model_scattered_waits(misses->scattered, in_flight);
	bulk = model_stream_waits(misses->streamed_pages, streaming) +
	       model_clearing_waits(new_pages);
	model_mean(&sampler->means.waits, scattered + bulk);

	dropped = model_fill(&sampler->waits, scattered + bulk, native_ns, RESERVE_PERIODS);
	model_fill(&sampler->lines, model_lines(misses),
		   DIV_ROUND_UP(native_ns, MAX_LINES_IN_FLIGHT), LINE_RESERVE_PERIODS);

	job_count(job, cached_accesses, misses->cached);
	job_count(job, saturated_accesses, misses->saturated);
	job_count(job, streamed_pages, misses->streamed_pages);
	job_count(job, overlapped_accesses, misses->scattered - scattered + dropped);
	if (in_flight > SERIAL_IN_FLIGHT && in_flight < CROWDED_IN_FLIGHT)
		job_count(job, crowded_waits, scattered);
	else
		job_count(job, crowded_waits, dropped);
	job_count(job, skewed_waits, scattered * model_skew(&sampler->means.remote) / WHOLE);
	if (marginal)
		job_count(job, marginal_waits, scattered + misses->cached);
	return misses->scattered + bulk;
}

static u64 steady_period(const struct job *job, const struct sampler *sampler, u64 hot_share)
{
	u64 waiting =
		model_in_flight(sampler->means.waits, sampler->means.run_ns, job_native_ns(job));

	return model_sweep_period(sampler->period_ns, &sampler->means.remote,
				  sampler->means.new_pages, hot_share, waiting);
}

static void weigh(struct job *job, struct sampler *sampler, const struct census *census,
		  u64 new_pages, struct reading *reading)
{
	u64 cache = READ_ONCE(tiers.cache_bytes) >> PAGE_SHIFT;
	u64 set = size_working_set(job, sampler, census, cache);
	u64 set_share = model_miss_share(set, cache);
	u64 hot_share = model_miss_share(sampler->hot_pages + sampler->others_hot_pages, cache);
	u64 run_ns = sampler->waits.run_ns;
	struct misses misses;

	model_note_touches(&sampler->means.remote, &census->remote);
	model_mean(&sampler->means.data, census->data);
	model_mean(&sampler->means.remote_data, census->remote_data);
	model_mean(&sampler->means.new_pages, new_pages);
	model_mean(&sampler->means.run_ns, run_ns - min(reading->cost_ns, run_ns / 2));
	misses = model_misses(&census->remote, &sampler->means.remote, set_share, hot_share);
	reading->accesses = fill_supplies(job, sampler, &misses, new_pages,
					  set > cache / 2 && set < MARGINAL_CACHES * cache);
	job_count(job, samples, census->remote.touched);
	if (census->huge + set > cache)
		job_count(job, huge_samples, census->remote_huge);

	if (is_observed(job)) {
		job_count(job, remote_read_bytes, model_lines(&misses) * LINE_BYTES);
		model_note_touches(&sampler->means.local, &census->local);
		misses = model_misses(&census->local, &sampler->means.local, set_share, hot_share);
		job_count(job, local_read_bytes, model_lines(&misses) * LINE_BYTES);
	}
	sampler->period_ns = model_is_swamped(&census->remote, cache)
				     ? model_max(sampler->period_ns / 2, MIN_PERIOD_NS)
				     : steady_period(job, sampler, hot_share);
}

/* Forgets what happened while the job was not timed, or before the process was first seen. */
static void restart(struct job *job, struct sampler *sampler)
{
	sample_restart(&sampler->sample);
	sample_renew(job, &sampler->sample);
	count_new_pages(sampler);
	sampler->waits = (struct supply){};
	sampler->lines = (struct supply){};
	sampler->epoch = timing_of(job)->epoch;
	/* So that each thread flushes all of the pages. */
	sampler->sweeps += HISTORY + 1;
}

static void sweep(struct job *job, struct sampler *sampler, struct reading *reading)
{
	struct census census = {};

	sample_read(job, &sampler->sample, &census);
	sample_renew(job, &sampler->sample);
	reading->cost_ns = census.hits * costs.refill_ns;
	weigh(job, sampler, &census, count_new_pages(sampler), reading);
	sampler->grain_lines = census.grain * PAGE_LINES;
	sampler->sample.with_local = is_observed(job) || census.remote_huge ||
				     sampler->means.remote.touched / MEAN_SWEEPS >
					     READ_ONCE(tiers.cache_bytes) >> FEW_PAGES_SHIFT;
	if (++sampler->sweeps % PLACE_SWEEPS == 0)
		memset(sampler->places, 0, sizeof(sampler->places));
}

/* Threads that end early, or take turns, get there only together. */
static bool sweep_is_due(const struct sampler *sampler, struct account *account)
{
	const struct seen *seen = thread_state(account, &pagetable_sensor);
	u64 at_once = min_t(u64, get_nr_threads(current), num_online_cpus());

	if (seen->sweep == sampler->sweeps &&
	    account->clock_ns - seen->at_ns + EARLY_NS >= sampler->period_ns)
		return true;
	return sampler->waits.run_ns >= (2 * at_once - 1) * sampler->period_ns;
}

/*
 * Accessed bits do not say which thread set them, so equal shares are right only for threads that
 * do the same. One that is found again and again where no other ever is, does not.
 */
static bool is_unlike(struct sampler *sampler, unsigned long ip)
{
	u32 *place = &sampler->places[hash_long(ip >> 4, PLACE_BITS)], thread = current->pid;
	bool in_company = sampler->last_thread != thread, own_place = *place == thread;

	sampler->last_thread = thread;
	*place = *place && !own_place ? PLACE_SHARED : thread;
	return in_company && own_place;
}

/*
 * Accessed bits belong to the address space, so its threads share one sampler. Whichever has run
 * for a period with no new sweep makes one. Returns false if another thread is at it.
 */
static bool sense(struct job *job, struct account *account, u64 now, unsigned long ip,
		  struct reading *reading)
{
	u64 native_ns = job_native_ns(job), key = current->mm->context.ctx_id;
	struct seen *seen = thread_state(account, &pagetable_sensor);
	struct tables *tables = tables_of(job);
	struct flush_list *list = this_cpu_ptr(tables->flush_lists);
	struct sampler *sampler;
	struct slot *slot;
	bool recycled;
	u64 sweeps;

	slot = slot_claim(&tables->samplers, key, &recycled);
	if (!slot)
		return false;
	sampler = container_of(slot, struct sampler, slot);
	if (recycled) {
		slot_clear(&tables->samplers, slot);
		sample_init(&sampler->sample);
		sampler->sample.with_local = is_observed(job);
		sampler->period_ns = MIN_PERIOD_NS;
		job_count(job, unsensed_ns, min(account->run_ns, account->period_ns));
	}

	if (is_unlike(sampler, ip))
		job_count(job, unlike_ns, account->run_ns);
	sampler->waits.run_ns += account->run_ns;
	sampler->lines.run_ns += account->run_ns;
	if (sampler->epoch != timing_of(job)->epoch)
		restart(job, sampler);
	else if (sweep_is_due(sampler, account))
		sweep(job, sampler, reading);
	reading->waits = model_draw(&sampler->waits, account->run_ns, native_ns);
	reading->lines = model_draw(&sampler->lines, account->run_ns,
				    DIV_ROUND_UP(native_ns, MAX_LINES_IN_FLIGHT));
	reading->grain_lines = sampler->grain_lines;
	if (sampler->sample.with_local && sampler->means.data)
		reading->remote_share =
			model_ratio(sampler->means.remote_data, sampler->means.data);

	/* After an exec, the thread's count is that of another sampler. */
	sweeps = recycled ? HISTORY + 1 : sampler->sweeps - seen->sweep;
	if (sweeps) {
		sample_list_cleared(&sampler->sample, sweeps, list);
		seen->sweep = sampler->sweeps;
		seen->at_ns = account->clock_ns;
	}
	reading->next_ns =
		sampler->period_ns - min(account->clock_ns - seen->at_ns, sampler->period_ns - 1);
	slot_release(slot);

	if (sweeps)
		sample_flush(list);
	return true;
}

static int make_tables(struct job *job)
{
	struct tables *tables = tables_of(job);

	if (!tables->flush_lists)
		tables->flush_lists = alloc_percpu_gfp(struct flush_list, GFP_JOB_TABLE);
	if (!tables->flush_lists)
		return -ENOMEM;
	return slots_init(&tables->samplers, max(4 * num_online_cpus(), 64U),
			  sizeof(struct sampler));
}

static void free_tables(struct job *job)
{
	slots_free(&tables_of(job)->samplers);
	free_percpu(tables_of(job)->flush_lists);
}

struct sensor_ops pagetable_sensor __ro_after_init = {
	.name = "pagetable",
	.needs_small_pages = true,
	.thread_bytes = sizeof(struct seen),
	.make_tables = make_tables,
	.sense = sense,
};

static int __init pagetable_init(void)
{
	return sensor_register(&pagetable_sensor);
}

MECHANISM(pagetable) = { .init = pagetable_init,
			 .job_bytes = sizeof(struct tables),
			 .free = free_tables };

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "lbench/pace.h"
#include "lbench/stop.h"
#include "lbench/traffic.h"

/* A sleep overshoots by tens of microseconds, so sleeping through shorter gaps makes bursts. */
#define SPIN_MAX_NS (100 * NS_PER_US)
/* How late a sleeping thread may notice the end. */
#define SLEEP_MAX_NS (10 * NS_PER_MS)
#define START_POLL_NS (100 * NS_PER_US)
#define BATCH_BLOCKS 64
/* Two cache lines, as the prefetcher fetches them in pairs. */
#define APART __attribute__((aligned(128)))

struct worker {
	struct traffic *traffic;
	pthread_t thread;
	size_t first_block, end_block;
	_Atomic uint64_t blocks_done;
	_Atomic enum loop loop;
	struct loop_trial trial;
	uint64_t ended_ns;
} APART;

struct traffic {
	struct traffic_plan plan;
	/* Held while the threads are made, which keeps that out of the measured time. */
	pthread_mutex_t gate;
	uint64_t started_ns;
	unsigned int created;
	atomic_uint begun, ended;
	atomic_bool stopping;
	/* Readable once every thread has ended. */
	int ended_fd;
	struct pace pace APART;
	_Atomic uint64_t claimed;
	struct worker workers[];
};

static bool is_stopping(const struct traffic *traffic)
{
	return atomic_load_explicit(&traffic->stopping, memory_order_relaxed);
}

/* Returns false if the rate changed first. */
static bool await_turn(struct traffic *traffic)
{
	unsigned int changes = traffic->pace.changes;
	double elapsed = now_ns() - traffic->started_ns;
	double due = pace_claim(&traffic->pace, elapsed);

	while (elapsed < due && !is_stopping(traffic)) {
		if (traffic->pace.changes != changes)
			return false;
		if (due - elapsed > SPIN_MAX_NS)
			sleep_ns(fmin(due - elapsed, SLEEP_MAX_NS));
		else
			__builtin_ia32_pause();
		elapsed = now_ns() - traffic->started_ns;
	}
	return true;
}

/* How many more blocks the caller may update; 0 once the work is all handed out. */
static uint64_t claim_batch(struct traffic *traffic)
{
	uint64_t total = traffic->plan.passes * traffic->plan.array->blocks, first;

	if (!total)
		return UINT64_MAX;
	first = atomic_fetch_add(&traffic->claimed, BATCH_BLOCKS);
	if (first >= total)
		return 0;
	return total - first < BATCH_BLOCKS ? total - first : BATCH_BLOCKS;
}

static void update_block(struct worker *worker, size_t block)
{
	const struct traffic_plan *plan = &worker->traffic->plan;
	double *elements = plan->array->elements + block * BLOCK_ELEMENTS;
	enum loop loop = worker->loop;
	uint64_t started_ns;

	if (loop != LOOP_AUTO) {
		plan->kernel->update[loop](elements, plan->flops);
		return;
	}
	started_ns = now_ns();
	plan->kernel->update[trial_next(&worker->trial)](elements, plan->flops);
	atomic_store_explicit(&worker->loop, trial_add(&worker->trial, now_ns() - started_ns),
			      memory_order_relaxed);
}

static void make_passes(struct worker *worker)
{
	struct traffic *traffic = worker->traffic;
	const struct traffic_plan *plan = &traffic->plan;
	size_t block = worker->first_block;
	uint64_t done = 0, batch = 0;

	while (batch || (batch = claim_batch(traffic))) {
		if (plan->bytes_per_s && !await_turn(traffic))
			continue;
		if (is_stopping(traffic))
			return;
		update_block(worker, block);
		atomic_store_explicit(&worker->blocks_done, ++done, memory_order_relaxed);
		if (plan->tally)
			atomic_fetch_add_explicit(plan->tally, BLOCK_TRAFFIC_BYTES,
						  memory_order_relaxed);
		batch--;
		if (++block == worker->end_block)
			block = worker->first_block;
	}
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct traffic *traffic = worker->traffic;

	pthread_mutex_lock(&traffic->gate);
	pthread_mutex_unlock(&traffic->gate);
	traffic->begun++;
	make_passes(worker);
	worker->ended_ns = now_ns();
	if (++traffic->ended == traffic->plan.threads)
		eventfd_write(traffic->ended_fd, 1);
	return NULL;
}

static int add_worker(struct traffic *traffic, int cpu)
{
	size_t blocks = traffic->plan.array->blocks, place = traffic->created;
	struct worker *worker = &traffic->workers[place];
	struct idset only = { 0 };
	pthread_attr_t attributes;
	int error;

	*worker = (struct worker){
		.traffic = traffic,
		.first_block = blocks * place / traffic->plan.threads,
		.end_block = blocks * (place + 1) / traffic->plan.threads,
		.loop = traffic->plan.loop,
	};
	idset_add(&only, cpu);
	pthread_attr_init(&attributes);
	error = pthread_attr_setaffinity_np(&attributes, sizeof(only.words),
					    (cpu_set_t *)only.words)
			?: pthread_create(&worker->thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
	if (error) {
		errno = error;
		return fail("cannot start a thread on CPU %d: %m; give fewer --threads", cpu);
	}
	traffic->created++;
	return 0;
}

static int add_workers(struct traffic *traffic)
{
	const struct idset *cpus = &traffic->plan.cpus;
	int cpu = -1;

	traffic->ended_fd = eventfd(0, EFD_CLOEXEC);
	if (traffic->ended_fd < 0)
		return fail("cannot start the threads: %m");
	while (traffic->created < traffic->plan.threads) {
		cpu = idset_next(cpus, cpu);
		if (cpu >= 0 && add_worker(traffic, cpu))
			return -1;
	}
	return 0;
}

static struct traffic *traffic_new(const struct traffic_plan *plan)
{
	struct traffic *traffic;

	if (plan->array->blocks < plan->threads) {
		record_error("%u threads need %s each; give a larger --size", plan->threads,
			     size_text(BLOCK_BYTES).s);
		return NULL;
	}
	traffic = aligned_alloc(_Alignof(struct traffic),
				sizeof(*traffic) + plan->threads * sizeof(struct worker));
	if (!traffic) {
		record_error("cannot start the threads: %m");
		return NULL;
	}
	*traffic = (struct traffic){ .plan = *plan, .gate = PTHREAD_MUTEX_INITIALIZER };
	if (plan->bytes_per_s)
		pace_init(&traffic->pace, plan->bytes_per_s);
	return traffic;
}

struct traffic *traffic_start(const struct traffic_plan *plan)
{
	struct traffic *traffic = traffic_new(plan);

	if (!traffic)
		return NULL;
	pthread_mutex_lock(&traffic->gate);
	traffic->stopping = add_workers(traffic) != 0;
	traffic->started_ns = now_ns();
	pthread_mutex_unlock(&traffic->gate);
	if (traffic->stopping) {
		traffic_stop(traffic);
		return NULL;
	}
	while (traffic->begun < plan->threads || !traffic_so_far(traffic).bytes)
		sleep_ns(START_POLL_NS);
	return traffic;
}

void traffic_wait(struct traffic *traffic, uint64_t timeout_ns)
{
	stop_wait(traffic->ended_fd, timeout_ns);
}

void traffic_set_rate(struct traffic *traffic, double bytes_per_s)
{
	pace_change(&traffic->pace, bytes_per_s, now_ns() - traffic->started_ns);
}

struct traffic_count traffic_so_far(const struct traffic *traffic)
{
	struct traffic_count count = { .ns = now_ns() - traffic->started_ns };

	for (unsigned int i = 0; i < traffic->created; i++)
		count.bytes += traffic->workers[i].blocks_done * BLOCK_TRAFFIC_BYTES;
	return count;
}

enum loop traffic_loop(const struct traffic *traffic)
{
	unsigned int threads[LOOP_AUTO + 1] = { 0 };
	enum loop most = LOOP_PLAIN;

	for (unsigned int i = 0; i < traffic->created; i++)
		threads[traffic->workers[i].loop]++;
	for (enum loop loop = most + 1; loop < LOOPS; loop++)
		if (threads[loop] > threads[most])
			most = loop;
	return threads[most] ? most : LOOP_AUTO;
}

struct traffic_count traffic_stop(struct traffic *traffic)
{
	uint64_t ended_ns = traffic->started_ns;
	struct traffic_count count;

	traffic->stopping = true;
	for (unsigned int i = 0; i < traffic->created; i++) {
		pthread_join(traffic->workers[i].thread, NULL);
		if (traffic->workers[i].ended_ns > ended_ns)
			ended_ns = traffic->workers[i].ended_ns;
	}
	count = traffic_so_far(traffic);
	count.ns = ended_ns - traffic->started_ns;
	if (traffic->ended_fd >= 0)
		close(traffic->ended_fd);
	free(traffic);
	return count;
}

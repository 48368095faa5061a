// SPDX-License-Identifier: MIT
#include "patterns/loaded_latency.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "patterns/pattern.h"
#include "patterns/speed.h"

#define LINE_BYTES 64
/* The unit of pacing. Longer bursts would queue at loads where a steady stream does not. */
#define BURST_BYTES 1024
/* A reader that has lost its CPU makes up for no more than so many idle latencies. */
#define CATCH_UP_LATENCIES 1000
#define SETTLE_NS (50 * NS_PER_MS)
#define PEAK_NS (500 * NS_PER_MS)
#define SLICES 401
/* Without a quarter of the CPUs, memory that is not the limit gives at most three quarters. */
#define SATURATED 0.9

static const double loads[LOAD_STEPS] = { 0.25, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98 };

struct reader {
	pthread_t thread;
	struct idset cpu;
	struct buffer part;
	/* 0 is as fast as it can. */
	double burst_ns;
	double catch_up_ns;
	bool writes;
	atomic_bool stopping;
	/* In all steps so far. It goes on from there, and so finds nothing cached. */
	_Atomic uint64_t bytes;
	int error;
} __attribute__((aligned(2 * LINE_BYTES)));

struct rig {
	struct reader *readers;
	int nr_readers;
	struct pattern chase;
};

static void *read_on(void *argument)
{
	struct reader *reader = argument;
	uint64_t bytes = reader->bytes;
	double due = now_ns();

	reader->error = run_on(&reader->cpu) ? errno : 0;
	while (!atomic_load_explicit(&reader->stopping, memory_order_relaxed)) {
		volatile char *burst = reader->part.base + bytes % reader->part.bytes;

		if (reader->burst_ns) {
			double now = now_ns();

			if (now < due)
				continue;
			due = fmax(due, now - reader->catch_up_ns) + reader->burst_ns;
		}
		for (size_t at = 0; at < BURST_BYTES; at += LINE_BYTES)
			if (reader->writes)
				burst[at]++;
			else
				(void)burst[at];
		bytes += BURST_BYTES;
		atomic_store_explicit(&reader->bytes, bytes, memory_order_relaxed);
	}
	return NULL;
}

static uint64_t bytes_read(const struct rig *rig)
{
	uint64_t bytes = 0;

	for (int i = 0; i < rig->nr_readers; i++)
		bytes += rig->readers[i].bytes;
	return bytes;
}

/* Returns the rate of all reads. With @ns it times the chase, and else only waits. */
static double observe(struct rig *rig, double *ns)
{
	uint64_t before = bytes_read(rig), started_ns = now_ns(), steps = 0;
	double slices[SLICES];

	for (int i = 0; ns && i < SLICES; i++) {
		struct timing timing = pattern_time(&rig->chase, NS_PER_MS);

		slices[i] = (double)timing.ns / timing.steps;
		steps += timing.steps;
	}
	if (ns)
		*ns = median(slices, SLICES);
	else
		sleep_ns(PEAK_NS);
	return (double)(bytes_read(rig) - before + steps * LINE_BYTES) * NS_PER_S /
	       (now_ns() - started_ns);
}

/* The last @count readers share @asked bytes a second, or with 0 do what they can. */
static int take_step(struct rig *rig, int count, double asked, double *reached, double *ns)
{
	struct reader *readers = rig->readers + rig->nr_readers - count;
	int started = 0, error = 0;

	for (; started < count; started++) {
		readers[started].stopping = false;
		readers[started].burst_ns = asked ? 1e9 * BURST_BYTES * count / asked : 0;
		error = pthread_create(&readers[started].thread, NULL, read_on, &readers[started]);
		if (error)
			break;
	}
	sleep_ns(SETTLE_NS);
	*reached = observe(rig, ns);
	for (int i = 0; i < started; i++) {
		readers[i].stopping = true;
		pthread_join(readers[i].thread, NULL);
		error = error ?: readers[i].error;
	}
	return error ? fail("cannot run a thread on each CPU: %s; check this process's cpuset",
			    strerror(error))
		     : 0;
}

static int take_steps(struct rig *rig, struct loaded_latency *found)
{
	int all = rig->nr_readers;
	double own, fewer;

	if (take_step(rig, 0, 0, &own, &found->idle_ns) ||
	    take_step(rig, all, 0, &found->peak_bytes_per_s, NULL) ||
	    take_step(rig, all * 3 / 4, 0, &fewer, NULL))
		return -1;
	found->saturated = fewer > SATURATED * found->peak_bytes_per_s;
	for (int i = 0; i < all; i++)
		rig->readers[i].catch_up_ns = CATCH_UP_LATENCIES * found->idle_ns;
	for (int i = 0; found->saturated && i < LOAD_STEPS; i++) {
		if (take_step(rig, all - 1, fmax(loads[i] * found->peak_bytes_per_s - own, 1),
			      &found->steps[i].bytes_per_s, &found->steps[i].ns))
			return -1;
		/* The chase is part of the load, and a smaller one as it slows. */
		own = 1e9 * LINE_BYTES / found->steps[i].ns;
	}
	if (!found->saturated)
		return 0;
	for (int i = 0; i < all; i++)
		rig->readers[i].writes = true;
	if (take_step(rig, all, 0, &own, NULL))
		return -1;
	found->mixed_bytes_per_s = 2 * own;
	return 0;
}

int measure_loaded_latency(const struct idset *cpus, const struct idset *nodes,
			   struct loaded_latency *found)
{
	struct idset first = idset_of(idset_next(cpus, -1));
	size_t half = probe_bytes(cpus, nodes), count = idset_count(cpus);
	size_t part = half / count / BURST_BYTES * BURST_BYTES;
	struct rig rig = { 0 };
	struct buffer buffer;
	int result;

	if (run_on(&first) || probe_map(&buffer, 2 * half, nodes))
		return -1;
	rig.readers = aligned_alloc(_Alignof(struct reader), count * sizeof(struct reader));
	if (!rig.readers) {
		buffer_unmap(&buffer);
		return fail("out of memory");
	}
	/* Pages that were never written would all be the zero page. */
	memset(buffer.base, 1, half);
	pattern_init(&rig.chase, PATTERN_NEAR_CHASE, &(struct buffer){ buffer.base + half, half });
	idset_for_each(cpu, cpus) {
		rig.readers[rig.nr_readers] = (struct reader){
			.cpu = idset_of(cpu),
			.part = { buffer.base + rig.nr_readers * part, part },
		};
		rig.nr_readers++;
	}
	result = take_steps(&rig, found);
	free(rig.readers);
	buffer_unmap(&buffer);
	return result;
}

// SPDX-License-Identifier: MIT
#include "patterns/speed.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/tiers.h"
#include "base/units.h"
#include "patterns/pattern.h"

/* Shorter than a scheduler's turn, so that on a busy machine most are not interrupted. */
#define SLICE_NS NS_PER_MS
#define LATENCY_SLICES 201
#define GAP_PAIRS 401
#define STREAM_NS (500 * NS_PER_MS)

struct stream {
	pthread_t thread;
	struct idset cpu;
	struct buffer part;
	/* How many threads have yet to fill their part. */
	_Atomic int *waiting;
	double bytes_per_s;
	int error;
};

uint64_t probe_bytes(const struct idset *cpus, const struct idset *nodes)
{
	uint64_t cache = last_level_cache_bytes(idset_next(cpus, -1));
	uint64_t wanted = cache ? MAX(8 * cache, 32 * MIB) : 128 * MIB;
	uint64_t room = memory_of_nodes(nodes, "MemTotal") / 4;

	return (wanted < room ? wanted : room) / MIB * MIB;
}

int probe_map(struct buffer *buffer, uint64_t bytes, const struct idset *nodes)
{
	if (buffer_map(buffer, bytes))
		return -1;
	/* The figures are not to depend on whether a node has huge pages to spare. */
	madvise(buffer->base, bytes, MADV_NOHUGEPAGE);
	if (buffer_bind(buffer, 0, bytes, nodes)) {
		buffer_unmap(buffer);
		return -1;
	}
	return 0;
}

static double time_slice(struct pattern *pattern)
{
	struct timing timing = pattern_time(pattern, SLICE_NS);

	return (double)timing.ns / timing.steps;
}

int measure_latency(const struct idset *cpus, const struct idset *nodes, double *ns)
{
	double slices[LATENCY_SLICES];
	struct pattern pattern;
	struct buffer buffer;

	if (run_on(cpus) || probe_map(&buffer, probe_bytes(cpus, nodes), nodes))
		return -1;
	pattern_init(&pattern, PATTERN_NEAR_CHASE, &buffer);
	for (int i = 0; i < LATENCY_SLICES; i++)
		slices[i] = time_slice(&pattern);
	*ns = median(slices, LATENCY_SLICES);
	buffer_unmap(&buffer);
	return 0;
}

int measure_own_latency(double *ns)
{
	struct idset cpus = { 0 }, nodes = { 0 };
	unsigned int cpu, node;

	if (getcpu(&cpu, &node))
		return fail("cannot tell which CPU this is: %m");
	idset_add(&cpus, cpu);
	idset_add(&nodes, node);
	return measure_latency(&cpus, &nodes, ns);
}

int measure_latency_gap(const struct idset *cpus, const struct idset *near_nodes,
			const struct idset *far_nodes, double *near_ns, struct interval *gap_ns)
{
	uint64_t bytes = MIN(probe_bytes(cpus, near_nodes), probe_bytes(cpus, far_nodes));
	double nears[GAP_PAIRS], gaps[GAP_PAIRS];
	struct buffer near, far;
	struct pattern near_chase, far_chase;

	if (run_on(cpus) || probe_map(&near, bytes, near_nodes))
		return -1;
	if (probe_map(&far, bytes, far_nodes)) {
		buffer_unmap(&near);
		return -1;
	}
	pattern_init(&near_chase, PATTERN_NEAR_CHASE, &near);
	pattern_init(&far_chase, PATTERN_NEAR_CHASE, &far);
	for (int i = 0; i < GAP_PAIRS; i++) {
		nears[i] = time_slice(&near_chase);
		gaps[i] = time_slice(&far_chase) - nears[i];
	}
	buffer_unmap(&near);
	buffer_unmap(&far);
	*near_ns = median(nears, GAP_PAIRS);
	*gap_ns = median_interval(gaps, GAP_PAIRS);
	return 0;
}

static void *run_stream(void *argument)
{
	struct stream *stream = argument;
	struct pattern pattern;
	struct timing timing;

	stream->error = run_on(&stream->cpu) ? errno : 0;
	pattern_init(&pattern, PATTERN_TRIAD, &stream->part);
	/* Those that are ready load the memory already, so that none is timed alone. */
	for (--*stream->waiting; *stream->waiting > 0;)
		pattern_time(&pattern, NS_PER_MS);
	timing = pattern_time(&pattern, STREAM_NS);
	stream->bytes_per_s = TRIAD_BYTES_PER_ELEMENT * 1e9 * timing.steps / timing.ns;
	return NULL;
}

static int run_streams(struct stream *streams, const struct idset *cpus,
		       const struct buffer *buffer, double *bytes_per_s)
{
	size_t part = buffer->bytes / idset_count(cpus) / PATTERN_MIN_BYTES * PATTERN_MIN_BYTES;
	_Atomic int waiting = idset_count(cpus);
	int started = 0, error = 0;

	idset_for_each(cpu, cpus) {
		struct stream *stream = &streams[started];

		idset_add(&stream->cpu, cpu);
		stream->part = (struct buffer){ buffer->base + started * part, part };
		stream->waiting = &waiting;
		error = pthread_create(&stream->thread, NULL, run_stream, stream);
		if (error) {
			waiting = 0;
			break;
		}
		started++;
	}
	*bytes_per_s = 0;
	for (int i = 0; i < started; i++) {
		pthread_join(streams[i].thread, NULL);
		*bytes_per_s += streams[i].bytes_per_s;
		error = error ?: streams[i].error;
	}
	if (error)
		return fail(
			"cannot run a thread on each of CPUs %s: %s; check this process's cpuset",
			idset_text(cpus).s, strerror(error));
	return 0;
}

int measure_bandwidth(const struct idset *cpus, const struct idset *nodes, double *bytes_per_s)
{
	struct stream *streams = calloc(idset_count(cpus), sizeof(*streams));
	struct buffer buffer;
	int result;

	if (!streams)
		return fail("out of memory");
	result = probe_map(&buffer, probe_bytes(cpus, nodes), nodes);
	if (!result) {
		result = run_streams(streams, cpus, &buffer, bytes_per_s);
		buffer_unmap(&buffer);
	}
	free(streams);
	return result;
}

// SPDX-License-Identifier: MIT
/* The sampled event. The kernel maps an inherited event's ring only if it is bound to one CPU. */
#include "counters/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "counters/events.h"
#include "counters/ring.h"

/* For each thread, while it runs. */
#define SAMPLES_PER_S 2000
/* A page and over a second of samples; a quarter of what any user may lock for each CPU. */
#define MAP_BYTES (4 * KIB + 128 * KIB)

#define IBS "ibs_op"
/* In config2: the driver does the excluding that the hardware cannot. */
#define IBS_SOFTWARE_FILTER 1
/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1U << 4)

struct tap {
	int fd;
	struct ring ring;
};

struct sampler {
	int count;
	/* Where the next read starts, so that a small one starves no CPU. */
	int next;
	struct tap taps[];
};

static bool is_ibs(const struct role_event *event)
{
	return strcmp(event->pmu, IBS) == 0;
}

/* The kernel lowers its limit when interrupts take long, and refuses a rate above it. */
static uint64_t sample_rate(void)
{
	uint64_t limit;

	if (read_u64(sys_path("/proc/sys/kernel/perf_event_max_sample_rate").s, &limit))
		return SAMPLES_PER_S;
	return limit < SAMPLES_PER_S ? limit : SAMPLES_PER_S;
}

int sampler_describe(const struct role_event *event, struct perf_event_attr *attr)
{
	if (perf_describe(event, attr))
		return -1;
	attr->read_format |= FORMAT_LOST;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->sample_type = RING_SAMPLE_TYPE;
	/*
	 * Asked to report a fixed period, a software event would ignore it and sample every time.
	 */
	if (event->period) {
		attr->sample_period = event->period;
	} else {
		attr->freq = 1;
		attr->sample_freq = sample_rate();
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	}
	if (is_ibs(event)) {
		/* IBS picks among all operations, so only the data source tells the misses. */
		attr->sample_type |= PERF_SAMPLE_DATA_SRC;
		if (exists(sys_path(PMU_FOLDER "/" IBS "/format/swfilt").s))
			attr->config2 |= IBS_SOFTWARE_FILTER;
		else
			attr->exclude_kernel = 0;
	} else if (event->code.type == PERF_TYPE_RAW) {
		attr->precise_ip = 2;
	}
	return 0;
}

static int tap_open(struct tap *tap, const struct role_event *event, bool pinned, pid_t pid,
		    int cpu)
{
	struct perf_event_attr attr;
	void *map;

	if (sampler_describe(event, &attr))
		return -1;
	attr.pinned = pinned;
	tap->fd = perf_open(&attr, role_names[ROLE_SAMPLE], pid, cpu);
	if (tap->fd < 0 && errno == EINVAL) {
		attr.read_format &= ~FORMAT_LOST;
		tap->fd = perf_open(&attr, role_names[ROLE_SAMPLE], pid, cpu);
	}
	if (tap->fd < 0 && errno == EINVAL && is_ibs(event))
		return fail(
			"IBS refuses the event for [sample]: %m; to follow one program it needs Linux 6.2 or newer");
	if (tap->fd < 0)
		return -1;
	map = mmap(NULL, MAP_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, tap->fd, 0);
	if (map == MAP_FAILED) {
		record_error(
			"cannot map a buffer for samples: %m; raise kernel.perf_event_mlock_kb or 'ulimit -l'");
		close(tap->fd);
		return -1;
	}
	tap->ring = (struct ring){
		.page = map,
		.sample_type = attr.sample_type,
		.period = event->period,
	};
	return 0;
}

static void tap_close(struct tap *tap)
{
	munmap(tap->ring.page, MAP_BYTES);
	close(tap->fd);
}

int sampler_probe(const struct role_event *event, int cpu)
{
	struct tap tap;

	if (tap_open(&tap, event, false, 0, cpu))
		return -1;
	tap_close(&tap);
	return 0;
}

struct sampler *sampler_open(const struct plan *plan, pid_t pid)
{
	const struct events *events = plan->events;
	struct sampler *sampler;

	if (events->why_not[BUNDLE_SAMPLE]) {
		record_error("%s", events->why_not[BUNDLE_SAMPLE]);
		return NULL;
	}
	sampler = calloc(1, sizeof(*sampler) + idset_count(&events->cpus) * sizeof(struct tap));
	if (!sampler) {
		record_error("out of memory");
		return NULL;
	}
	idset_for_each(cpu, &events->cpus) {
		if (tap_open(&sampler->taps[sampler->count], &events->file.roles[ROLE_SAMPLE],
			     events->passes[0].pinned & ROLE(SAMPLE), pid, cpu)) {
			sampler_close(sampler);
			return NULL;
		}
		sampler->count++;
	}
	return sampler;
}

size_t sampler_read(struct sampler *sampler, struct sampled_access *accesses, size_t most)
{
	size_t count = 0;

	for (int i = 0; i < sampler->count && count < most; i++) {
		count += ring_read(&sampler->taps[sampler->next].ring, accesses + count,
				   most - count);
		sampler->next = (sampler->next + 1) % sampler->count;
	}
	return count;
}

struct totals {
	uint64_t count;
	uint64_t running_ns;
	uint64_t overflowed;
};

/* What the kernel does not give stays 0. */
static struct totals totals_of(const struct tap *tap)
{
	struct totals totals = { 0 };

	return read(tap->fd, &totals, sizeof(totals)) > 0 ? totals : (struct totals){ 0 };
}

uint64_t sampler_lost(const struct sampler *sampler)
{
	uint64_t lost = 0;

	for (int i = 0; i < sampler->count; i++) {
		const struct tap *tap = &sampler->taps[i];

		/* The ring reports a loss only with the next sample, and there may be none. */
		lost += (totals_of(tap).overflowed ?: tap->ring.overflowed) + tap->ring.dropped;
	}
	return lost;
}

const char *sampler_starved(const struct sampler *sampler)
{
	for (int i = 0; i < sampler->count; i++)
		if (totals_of(&sampler->taps[i]).running_ns)
			return NULL;
	return NO_COUNTER;
}

void sampler_close(struct sampler *sampler)
{
	for (int i = 0; sampler && i < sampler->count; i++)
		tap_close(&sampler->taps[i]);
	free(sampler);
}

// SPDX-License-Identifier: MIT
/*
 * The counting events of one pass.
 *
 * The kernel's time_enabled cannot tell how long an event went without a counter: for an event on
 * one CPU it takes in the program's time on the others, and for a pinned one that was refused a
 * counter it stops. So each row has a clock: a software event, which runs whenever the program
 * does.
 */
#include <stdlib.h>
#include <unistd.h>

#include "counters/tally.h"
#include "machine/perf.h"

struct reading {
	uint64_t count;
	uint64_t running_ns;
};

struct source {
	bool open;
	int fd;
	/* Since the start. */
	struct reading last;
	uint64_t missed_ns;
};

static int open_source(struct source *source, const struct role_event *event, const char *role,
		       bool pinned, pid_t pid, int cpu)
{
	struct perf_event_attr attr;

	if (perf_describe(event, &attr))
		return -1;
	attr.pinned = pinned;
	source->fd = perf_open(&attr, role, pid, cpu);
	source->open = source->fd >= 0;
	return source->open ? 0 : -1;
}

static int open_row(struct counters *counters, int row, pid_t pid, int cpu)
{
	static const struct role_event clock = {
		.code = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY },
	};
	const struct events *events = counters->events;
	int pass = counters->pass;

	for (int role = 0; role < NR_ROLES; role++)
		if (counting_roles(events, pass) & 1U << role &&
		    open_source(&counters->sources[tally_index(events, pass, row, role)],
				&events->file.roles[role], role_names[role],
				events->passes[pass].pinned & 1U << role, pid, cpu))
			return -1;
	return open_source(&counters->clocks[row], &clock, "clock", false, pid, cpu);
}

static int open_rows(struct counters *counters, pid_t pid)
{
	const struct events *events = counters->events;
	int pass = counters->pass, row = 0;

	if (!counting_roles(events, pass))
		return 0;
	counters->latest = calloc(nr_tallies(events, pass), sizeof(*counters->latest));
	counters->sources = calloc(nr_tallies(events, pass), sizeof(*counters->sources));
	counters->clocks = calloc(nr_rows(events, pass), sizeof(*counters->clocks));
	if (!counters->latest || !counters->sources || !counters->clocks)
		return fail("out of memory");
	if (!events->passes[pass].per_cpu)
		return open_row(counters, 0, pid, ANY_CPU);
	idset_for_each(cpu, &events->cpus)
		if (open_row(counters, row++, pid, cpu))
			return -1;
	return 0;
}

struct counters *counters_open(const struct plan *plan, int pass, pid_t pid)
{
	struct counters *counters = malloc(sizeof(*counters));

	if (!counters) {
		record_error("out of memory");
		return NULL;
	}
	*counters = (struct counters){ .events = plan->events, .pass = pass };
	if (open_rows(counters, pid)) {
		counters_close(counters);
		return NULL;
	}
	return counters;
}

/* A pinned event that was refused a counter reads as empty. No total ever falls. */
static struct reading take_reading(const struct source *source)
{
	struct reading now;

	if (read(source->fd, &now, sizeof(now)) != sizeof(now) || now.count < source->last.count ||
	    now.running_ns < source->last.running_ns)
		return source->last;
	return now;
}

/* @clock_ns was read before, so the time between the two readings never looks like a gap. */
static struct tally advance(struct source *source, uint64_t clock_ns)
{
	struct reading now = take_reading(source);
	struct tally tally = {
		.count = now.count - source->last.count,
		.counted_ns = now.running_ns - source->last.running_ns,
	};

	if (clock_ns > now.running_ns + source->missed_ns) {
		tally.missed_ns = clock_ns - now.running_ns - source->missed_ns;
		source->missed_ns = clock_ns - now.running_ns;
	}
	source->last = now;
	return tally;
}

void counters_read(struct counters *counters)
{
	int columns = nr_columns(counters->events, counters->pass);
	int rows = columns ? nr_rows(counters->events, counters->pass) : 0;

	for (int row = 0; row < rows; row++) {
		struct source *clock = &counters->clocks[row];
		struct reading now = take_reading(clock);
		/*
		 * A reading visits every thread, so those of an unused CPU are worth leaving out.
		 */
		bool ran = now.running_ns > clock->last.running_ns;

		clock->last = now;
		for (int i = row * columns; i < (row + 1) * columns; i++)
			counters->latest[i] = ran ? advance(&counters->sources[i], now.running_ns)
						  : (struct tally){ 0 };
	}
}

static void close_sources(struct source *sources, int count)
{
	for (int i = 0; sources && i < count; i++)
		if (sources[i].open)
			close(sources[i].fd);
	free(sources);
}

void counters_close(struct counters *counters)
{
	if (!counters)
		return;
	close_sources(counters->sources, nr_tallies(counters->events, counters->pass));
	close_sources(counters->clocks, nr_rows(counters->events, counters->pass));
	free(counters->latest);
	free(counters);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The mix of reads and writes: the peak that the modelled link has at each, and the real link's.
 *
 * No sensor sees a write-back. A core has no counter to spare, and to clear dirty bits outside the
 * page-table lock could lose data. But jobs' traffic does cross the real link, so where that has
 * counters they give the mix. They are held only while there are peaks and a job.
 *
 * They see the whole machine, so their word is taken only while the jobs' own reads explain it.
 */
#include <linux/perf_event.h>
#include <linux/workqueue.h>

#include "link/link.h"
#include "mix_model.h"

#define READING_JIFFIES (HZ / 20)
#define FADE_READINGS 3

struct counter {
	bool outward;
	u32 type;
	u32 cpu;
	u64 config;
	u32 flits_per_line;
	/* NULL if it could not be made. */
	struct perf_event *event;
	/* At the last reading. */
	u64 value;
	u64 running_ns;
};

static struct link_peaks peaks;
/* For each share of reads, what writes take from the reads' rate, in MIX_ONEs. */
static u16 losses[101];

static struct counter counters[MAX_LINK_EVENTS];
static unsigned int nr_counters;
static bool counting;
/*
 * The real link's traffic, and what the jobs were sensed to read. Each is FADE_READINGS times a
 * running mean, in bytes a millisecond.
 */
enum {
	INWARD,
	OUTWARD,
	SENSED,
	NR_RATES
};
static u64 means[NR_RATES];
/* At the last reading. */
static u64 read_at_ns, sensed_bytes;

static unsigned int counted_reads;
/* How much longer the modelled link would have taken over writes that no read held back. */
static u64 unheld_ns;

static void read_counters(struct work_struct *work);
static DECLARE_DELAYED_WORK(reading, read_counters);

u64 mix_read_rate(u64 rate, unsigned int read_percent)
{
	return rate - rate * READ_ONCE(losses[read_percent]) / MIX_ONE;
}

unsigned int mix_counted_reads(void)
{
	return READ_ONCE(counted_reads);
}

/* Rates and not counts, since perf may share a counter with others. */
static bool add_rate(struct counter *counter, u64 *rates)
{
	u64 enabled_ns, running_ns, value, ns;

	if (!counter->event)
		return false;
	value = perf_event_read_value(counter->event, &enabled_ns, &running_ns);
	ns = running_ns - counter->running_ns;
	if (ns)
		rates[counter->outward ? OUTWARD : INWARD] +=
			min(value - counter->value, 1ULL << 36) * LINE_BYTES /
			counter->flits_per_line * MODEL_MS / ns;
	counter->value = value;
	counter->running_ns = running_ns;
	return ns;
}

/* Write-backs trail their reads, and so may pass them a little. */
static void count_unheld_writes(u64 ns)
{
	u64 unread = (means[OUTWARD] - min(means[OUTWARD], means[INWARD] * 5 / 4)) / FADE_READINGS;
	u64 rate = link_rate() / MSEC_PER_SEC;

	if (unread > rate)
		WRITE_ONCE(unheld_ns, unheld_ns + mul_u64_u64_div_u64(ns, unread - rate, rate));
}

static void read_counters(struct work_struct *work)
{
	u64 now = ktime_get_ns(), ns = max(now - read_at_ns, 1ULL), sensed = link_sensed_bytes();
	u64 rates[NR_RATES] = { [SENSED] = min(sensed - sensed_bytes, 1ULL << 42) * MODEL_MS / ns };
	bool whole = true;

	read_at_ns = now;
	sensed_bytes = sensed;
	for (unsigned int i = 0; i < nr_counters; i++)
		whole &= add_rate(&counters[i], rates);
	for (int i = 0; i < NR_RATES; i++)
		model_fade(&means[i], min(rates[i], 1ULL << 32), FADE_READINGS);
	if (!whole)
		memset(means, 0, sizeof(means));
	WRITE_ONCE(counted_reads, mix_of_jobs(means[INWARD], means[OUTWARD], means[SENSED]));
	count_unheld_writes(min_t(u64, ns, NSEC_PER_SEC));
	queue_delayed_work(system_dfl_wq, &reading, READING_JIFFIES);
}

static void start_counting(void)
{
	for (struct counter *counter = counters; counter < counters + nr_counters; counter++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = counter->type,
			.config = counter->config,
		};
		struct perf_event *event =
			perf_event_create_kernel_counter(&attr, counter->cpu, NULL, NULL, NULL);

		if (IS_ERR(event))
			pr_notice_ratelimited("no link counter on CPU %u (error %ld)\n",
					      counter->cpu, PTR_ERR(event));
		counter->event = IS_ERR(event) ? NULL : event;
		counter->value = 0;
		counter->running_ns = 0;
	}
	read_at_ns = ktime_get_ns();
	sensed_bytes = link_sensed_bytes();
	queue_delayed_work(system_dfl_wq, &reading, READING_JIFFIES);
}

static void stop_counting(void)
{
	cancel_delayed_work_sync(&reading);
	for (unsigned int i = 0; i < nr_counters; i++)
		if (counters[i].event)
			perf_event_release_kernel(counters[i].event);
	memset(means, 0, sizeof(means));
	WRITE_ONCE(counted_reads, 0);
}

static void count_if_wanted(struct job *unused)
{
	bool wanted = peaks.count && nr_counters && !list_empty(&running_jobs);

	if (wanted && !counting)
		start_counting();
	else if (!wanted && counting)
		stop_counting();
	counting = wanted;
}

/* Takes entries of "in|out TYPE CONFIG CPU FLITS", with TYPE and CONFIG in hex, one a line. */
static int set_events(char *text)
{
	struct counter next[MAX_LINK_EVENTS] = {};
	unsigned int count = 0, ways = 0;
	char *line, way[4], more;

	if (counting)
		return refuse(EBUSY, "a job is using link_events; remove it first\n");
	while ((line = strsep(&text, "\n"))) {
		struct counter *counter = &next[count];

		if (!*strim(line))
			continue;
		if (count++ == MAX_LINK_EVENTS ||
		    sscanf(line, "%3s %x %llx %u %u %c", way, &counter->type, &counter->config,
			   &counter->cpu, &counter->flits_per_line, &more) != 5 ||
		    !counter->flits_per_line || (strcmp(way, "in") && strcmp(way, "out")) ||
		    counter->type < PERF_TYPE_MAX || counter->cpu >= nr_cpu_ids ||
		    !cpu_possible(counter->cpu))
			return refuse(
				EINVAL,
				"link_events takes up to %d lines of in|out TYPE CONFIG CPU FLITS, for uncore events\n",
				MAX_LINK_EVENTS);
		counter->outward = way[0] == 'o';
		ways |= BIT(counter->outward);
	}
	if (hweight32(ways) == 1)
		return refuse(EINVAL, "link_events needs both in and out\n");
	memcpy(counters, next, sizeof(counters));
	nr_counters = count;
	count_if_wanted(NULL);
	return 0;
}

static ssize_t show_events(char *page)
{
	char *end = page;

	for (struct counter *counter = counters; counter < counters + nr_counters; counter++)
		end += sprintf(end, "%s %x %llx %u %u\n", counter->outward ? "out" : "in",
			       counter->type, counter->config, counter->cpu,
			       counter->flits_per_line);
	return end - page;
}

/* Takes words such as "75:120 50:150": a share of reads, and the peak of all traffic at it. */
static int set_peaks(char *text)
{
	unsigned int last_reads = 100, reads, total;
	struct link_peaks next = {};
	char *word;

	while ((word = strsep(&text, " \t\n"))) {
		char *first = strsep(&word, ":");

		if (!*first && !word)
			continue;
		if (next.count == MAX_PEAKS || !word || kstrtouint(first, 10, &reads) ||
		    kstrtouint(word, 10, &total) || reads >= last_reads ||
		    reads < MIN_READ_PERCENT || !total || total > MAX_PEAK_PERCENT)
			return refuse(
				EINVAL,
				"link_peaks takes up to %d of READS:TOTAL, with reads that fall from 99 to at least %d, and totals of 1 to %d\n",
				MAX_PEAKS, MIN_READ_PERCENT, MAX_PEAK_PERCENT);
		next.points[next.count].read_percent = last_reads = reads;
		next.points[next.count++].total_percent = total;
	}
	peaks = next;
	for (reads = 0; reads <= 100; reads++)
		WRITE_ONCE(losses[reads], MIX_ONE - mix_read_share(&peaks, reads));
	count_if_wanted(NULL);
	return 0;
}

static ssize_t show_peaks(char *page)
{
	char *end = page;

	for (unsigned int i = 0; i < peaks.count; i++)
		end += sprintf(end, "%s%u:%u", i ? " " : "", peaks.points[i].read_percent,
			       peaks.points[i].total_percent);
	return end + sprintf(end, "\n") - page;
}

TEXT_FILE(link_events, show_events, set_events);
TEXT_FILE(link_peaks, show_peaks, set_peaks);

/* Or a little traffic could set the mix of all. */
static int check_reads(struct job *job, struct job_settings *next)
{
	if (next->read_percent && next->read_percent < MIN_READ_PERCENT)
		return refuse(EINVAL, "read_percent takes %d to 100, or 0 for unknown\n",
			      MIN_READ_PERCENT);
	return 0;
}

extern struct mechanism_ops mix_ops;

static u64 *unheld_before(const struct job *job)
{
	return job_state(job, &mix_ops);
}

static int note_start(struct job *job)
{
	*unheld_before(job) = READ_ONCE(unheld_ns);
	return 0;
}

/* Whose writes they were is unknown, so every job that ran meanwhile is told. */
static int show_unheld(struct job *job, char *page)
{
	return sprintf(page, "unheld_write_ns %llu\n",
		       job->cgroup ? READ_ONCE(unheld_ns) - *unheld_before(job) : 0);
}

MECHANISM(mix) = {
	.job_bytes = sizeof(u64),
	.show_job_stats = show_unheld,
	.start = note_start,
	.files = FILES(&root_attr_link_events, &root_attr_link_peaks),
	.prepare = check_reads,
	.apply = count_if_wanted,
	.stop = count_if_wanted,
};

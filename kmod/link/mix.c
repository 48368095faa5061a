// SPDX-License-Identifier: GPL-2.0
/*
 * The mix of reads and writes: the peak that the modelled link has at each, and the real link's.
 *
 * No sensor sees a write-back. A core has no counter to spare, and to clear dirty bits outside the
 * page-table lock could lose data. But jobs' traffic does cross the real link, so where that has
 * counters they give the mix. They are held only while there are peaks and a job.
 */
#include <linux/perf_event.h>
#include <linux/workqueue.h>

#include "link/link.h"
#include "mix_model.h"

#define READING_JIFFIES (HZ / 20)

struct counter {
	bool outward;
	u32 type;
	u32 cpu;
	u64 config;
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
/* Running means of the rates, inward and outward, and what they come to. */
static u64 means[2];
static unsigned int counted_reads;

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
		rates[counter->outward] += min(value - counter->value, 1ULL << 36) * MODEL_MS / ns;
	counter->value = value;
	counter->running_ns = running_ns;
	return ns;
}

static void read_counters(struct work_struct *work)
{
	u64 rates[2] = {};
	bool whole = true;

	for (unsigned int i = 0; i < nr_counters; i++)
		whole &= add_rate(&counters[i], rates);
	for (int way = 0; way < 2; way++)
		model_fade(&means[way], whole ? min(rates[way], 1ULL << 47) : 0, 2);
	WRITE_ONCE(counted_reads, means[0] ? mix_read_percent(means[0], means[1]) : 0);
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

/* Takes entries of "in|out TYPE CONFIG CPU", the middle two in hex, one a line; or none. */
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
		    sscanf(line, "%3s %x %llx %u %c", way, &counter->type, &counter->config,
			   &counter->cpu, &more) != 4 ||
		    (strcmp(way, "in") && strcmp(way, "out")) || counter->type < PERF_TYPE_MAX ||
		    counter->cpu >= nr_cpu_ids || !cpu_possible(counter->cpu))
			return refuse(
				EINVAL,
				"link_events takes up to %d lines of in|out TYPE CONFIG CPU, for uncore events\n",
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
		end += sprintf(end, "%s %x %llx %u\n", counter->outward ? "out" : "in",
			       counter->type, counter->config, counter->cpu);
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

MECHANISM(mix) = {
	.files = FILES(&root_attr_link_events, &root_attr_link_peaks),
	.prepare = check_reads,
	.apply = count_if_wanted,
	.stop = count_if_wanted,
};

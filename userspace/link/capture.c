// SPDX-License-Identifier: MIT
/* The life of a capture: choose a collector, wait until it counts, stop it, judge its figures. */
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/subprocess.h"
#include "link/command.h"
#include "link/explain.h"
#include "link/link.h"
#include "link/reader.h"
#include "machine/link_counters.h"
#include "machine/topology.h"

/* PCM's set-up takes seconds on a large machine. */
#define START_TIMEOUT_NS (30 * NS_PER_S)
#define START_POLL_NS (5 * NS_PER_MS)
/* How far a collector on a busy machine may lag before its figures count as partial. */
#define LAG_S 2.0
#define LOG_MAX (64 * KIB)

/* Why each collector was passed over; empty if it was not. */
struct refusals {
	char of[LINK_NONE][ERROR_MAX];
};

struct link_capture {
	struct link_request request;
	struct counter_claim claim;
	struct refusals refusals;
	enum link_tool tool;
	struct process collector;
	uint64_t started_ns;
	/* The samples that showed it to be counting. They come before the workload. */
	unsigned long lead_in;
	/* Where this collector's messages start, after those of any that failed before it. */
	off_t log_start;
	char log[LOG_MAX];
};

/* Adds a sentence to @text, which holds ERROR_MAX bytes. */
__attribute__((format(printf, 2, 3))) static void add_sentence(char *text, const char *format, ...)
{
	char sentence[ERROR_MAX];
	size_t used = strlen(text);
	va_list args;

	va_start(args, format);
	vsnprintf(sentence, sizeof(sentence), format, args);
	va_end(args);
	snprintf(text + used, ERROR_MAX - used, "%s%s", used ? ". " : "", sentence);
}

static void note_refusal(struct refusals *refusals, enum link_tool tool)
{
	snprintf(refusals->of[tool], ERROR_MAX, "%s", last_error());
}

static void add_refusals(char *text, const struct refusals *refusals)
{
	for (enum link_tool tool = LINK_PERF; tool < LINK_NONE; tool++) {
		const char *why = refusals->of[tool];

		if (*why && tool == LINK_PCM && strcmp(why, refusals->of[LINK_PCM_NUMA]) == 0) {
			add_sentence(text, "pcm and pcm-numa: %s", why);
			return;
		}
		if (*why)
			add_sentence(text, "%s: %s", link_tool_name(tool), why);
	}
}

static int fail_with_refusals(const struct refusals *refusals)
{
	char text[ERROR_MAX] = "no link counters";

	add_refusals(text, refusals);
	return fail("%s", text);
}

/* What rules @tool out, unless it is asked for by name. */
static int check_automatic(enum link_tool tool)
{
	if (tool == LINK_PERF)
		return 0;
	if (tool == LINK_PCM && machine_sockets() < 2)
		return fail(
			"it needs an online CPU on each of two sockets, as 'tieremu up --remote-cpus keep-one' leaves");
	if (tool == LINK_PCM_NUMA && sockets_are_split())
		return fail("it may take a socket's other clusters for remote; install linux-perf");
	if (machine_has_counted_job())
		return fail("it would take the counters of a job's pmu sensor; install linux-perf");
	return 0;
}

static int check_mix(enum link_tool tool)
{
	if (tool != LINK_PERF && machine_counts_mix())
		return fail(
			"it would take the counters that give the modelled link its mix; use perf");
	return 0;
}

/* The first collector after @after that is worth starting, or LINK_NONE. */
static enum link_tool next_candidate(enum link_tool asked, enum link_tool after,
				     struct refusals *refusals)
{
	struct path program;

	for (enum link_tool tool = after + 1; tool < LINK_NONE; tool++) {
		if (asked != LINK_AUTO && asked != tool)
			continue;
		if (!collector_find(tool, &program) && !check_mix(tool) &&
		    (asked != LINK_AUTO || !check_automatic(tool)))
			return tool;
		note_refusal(refusals, tool);
	}
	return LINK_NONE;
}

int link_choose(enum link_tool tool, enum link_tool *chosen)
{
	struct refusals refusals = { 0 };

	*chosen = next_candidate(tool, LINK_AUTO, &refusals);
	if (tool == LINK_NONE)
		return fail("link capture was turned off with --link none");
	return *chosen == LINK_NONE ? fail_with_refusals(&refusals) : 0;
}

/* The latest messages of the collector. */
static const char *read_log(struct link_capture *capture)
{
	int fd = capture->request.log_fd;
	off_t start = lseek(fd, 0, SEEK_CUR) - (off_t)(LOG_MAX - 1);
	ssize_t length;

	if (start < capture->log_start)
		start = capture->log_start;
	length = pread(fd, capture->log, LOG_MAX - 1, start);
	capture->log[length > 0 ? length : 0] = '\0';
	return capture->log;
}

static int explain_end(struct link_capture *capture)
{
	return explain_exit(read_log(capture), capture->collector.status, geteuid() == 0);
}

bool link_stop_is_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

/* 1 if the collector counts, 0 if it is too early to say, and -1 if it never will. */
static int is_counting(struct link_capture *capture, const char *ready_message)
{
	struct link_sums sums;

	if (ready_message)
		return strstr(read_log(capture), ready_message) != NULL;
	if (link_sum(capture->tool, &capture->request, 0, &sums))
		return -1;
	capture->lead_in = sums.samples;
	if (!sums.samples || sums.covered_s > 0)
		return sums.samples > 0;
	if (capture->tool == LINK_PCM)
		return fail("%s", explain_no_links(read_log(capture)));
	/* perf counts payload alone, which may well be 0 before the workload starts. */
	if (sums.zero_s > 0)
		return 1;
	return fail("the kernel does not count its link events; use --link pcm or pcm-numa");
}

static int await_counting(struct link_capture *capture, const char *ready_message)
{
	uint64_t timeout_ns = START_TIMEOUT_NS + capture->request.interval_ns;
	uint64_t deadline = now_ns() + timeout_ns;

	while (!process_wait(&capture->collector, START_POLL_NS)) {
		int counting = is_counting(capture, ready_message);

		if (counting)
			return counting > 0 ? 0 : -1;
		if (link_stop_is_pending())
			return fail("a signal came before it began to count");
		if (now_ns() > deadline)
			return fail(
				"it gave no sign of counting in %s; check that the folder has room, or try another --link",
				time_text(timeout_ns).s);
	}
	return explain_end(capture);
}

static int prepare_files(struct link_capture *capture, const char *const *argv)
{
	int data_fd = capture->request.data_fd, log_fd = capture->request.log_fd;

	/* A collector that failed may have left a header. */
	if (lseek(data_fd, 0, SEEK_CUR) && (ftruncate(data_fd, 0) || lseek(data_fd, 0, SEEK_SET)))
		return fail("cannot empty its file: %m");
	dprintf(log_fd, "#");
	for (; *argv; argv++)
		dprintf(log_fd, " %s", *argv);
	if (dprintf(log_fd, "\n") < 0)
		return fail("cannot write its log: %m; choose another folder");
	capture->log_start = lseek(log_fd, 0, SEEK_CUR);
	return 0;
}

static int start_collector(struct link_capture *capture)
{
	const struct link_request *request = &capture->request;
	struct collector_command command;

	if (capture->tool != LINK_PERF &&
	    counters_prepare_for_pcm(&capture->claim, request->log_fd))
		return -1;
	capture->lead_in = 0;
	if (collector_command(capture->tool, request, &command) ||
	    prepare_files(capture, command.argv) ||
	    process_start(&capture->collector, command.argv, request->data_fd, request->log_fd))
		return -1;
	if (await_counting(capture, command.ready_message)) {
		process_stop(&capture->collector);
		return -1;
	}
	capture->started_ns = now_ns();
	return 0;
}

static int start_first_that_counts(struct link_capture *capture)
{
	do {
		capture->tool =
			next_candidate(capture->request.tool, capture->tool, &capture->refusals);
		if (capture->tool == LINK_NONE)
			break;
		if (!start_collector(capture))
			return 0;
		note_refusal(&capture->refusals, capture->tool);
	} while (!link_stop_is_pending());
	counters_release(&capture->claim);
	return fail_with_refusals(&capture->refusals);
}

struct link_capture *link_start(const struct link_request *request)
{
	struct link_capture *capture;
	enum link_tool first;

	if (link_choose(request->tool, &first))
		return NULL;
	if (request->interval_ns < LINK_INTERVAL_MIN_NS ||
	    request->interval_ns > LINK_INTERVAL_MAX_NS) {
		record_error("the link interval is out of range; give one from %s to %s",
			     time_text(LINK_INTERVAL_MIN_NS).s, time_text(LINK_INTERVAL_MAX_NS).s);
		return NULL;
	}
	capture = allocate(1, sizeof(*capture));
	capture->request = *request;
	capture->tool = LINK_AUTO;
	if (counters_claim(&capture->claim) || start_first_that_counts(capture)) {
		free(capture);
		return NULL;
	}
	return capture;
}

/* Fails if the collector did not last until now, or did not end cleanly. */
static int stop_collector(struct link_capture *capture)
{
	const char *name = link_tool_name(capture->tool);

	if (process_wait(&capture->collector, 0)) {
		explain_end(capture);
		return fail("%s ended before the run did: %s", name, last_error());
	}
	if (!process_stop(&capture->collector))
		return fail(
			"%s ignored the request to stop and was killed, which loses the rows that it held back",
			name);
	return 0;
}

/* Fails if the samples miss more of the run than its unfinished interval. */
static int check_coverage(struct link_capture *capture, const struct link_sums *sums, double run_s)
{
	double interval_s = (double)capture->request.interval_ns / NS_PER_S;
	const char *name = link_tool_name(capture->tool);

	if (sums->wrapped_s > 0)
		return fail(
			"%s read more than the hardware can carry for %.1f s, so a counter wrapped or was reset; stop other profilers",
			name, sums->wrapped_s);
	/* perf's last sample can be a sliver of an interval, too short to see any traffic. */
	if (sums->blank_s > interval_s / 2 && capture->tool == LINK_PCM)
		return fail("pcm gave no link figures for %.1f s: %s", sums->blank_s,
			    explain_no_links(read_log(capture)));
	if (sums->blank_s > interval_s / 2)
		return fail("%s could not read its counters for %.1f s; stop other profilers", name,
			    sums->blank_s);
	if (sums->zero_s > interval_s / 2)
		return fail(
			"%s read 0 for %.1f s, which is taken as missing data; check that no other PCM tool ran",
			name, sums->zero_s);
	if (sums->covered_s + interval_s + LAG_S < run_s)
		return fail(
			"%s wrote samples for only %.1f s of %.1f s; check that the folder has room",
			name, sums->covered_s, run_s);
	return 0;
}

static void take_figures(const struct link_capture *capture, const struct link_sums *sums,
			 struct link_totals *totals)
{
	const char *name = link_tool_name(capture->tool);

	totals->covered_s = sums->covered_s;
	totals->estimated = sums->scaled;
	totals->partial = totals->reason[0] != '\0';
	if (capture->tool == LINK_PCM_NUMA) {
		totals->local_accesses = sums->figures[0];
		totals->remote_accesses = sums->figures[1];
		add_sentence(totals->reason, "%s counts accesses, not link bytes", name);
		add_refusals(totals->reason, &capture->refusals);
		return;
	}
	totals->in_bytes = sums->figures[0];
	totals->out_bytes = sums->figures[1];
	if (isnan(totals->in_bytes))
		add_sentence(totals->reason,
			     "%s has no incoming bytes on this processor; use --link perf", name);
	add_sentence(totals->reason, "%s counts link bytes; --link pcm-numa counts accesses", name);
}

void link_stop(struct link_capture *capture, struct link_totals *totals)
{
	uint64_t run_ns = now_ns() - capture->started_ns;
	struct link_sums sums;

	link_totals_missing(totals, stop_collector(capture) ? last_error() : "");
	totals->tool = capture->tool;
	counters_release(&capture->claim);

	if (link_sum(capture->tool, &capture->request, capture->lead_in, &sums) ||
	    (!totals->reason[0] && check_coverage(capture, &sums, (double)run_ns / NS_PER_S)))
		add_sentence(totals->reason, "%s", last_error());

	if (sums.covered_s > 0)
		take_figures(capture, &sums, totals);
	else if (!totals->reason[0])
		add_sentence(
			totals->reason,
			"the run ended before one whole interval of %s; run for longer, or shorten the interval",
			time_text(capture->request.interval_ns).s);
	free(capture);
}

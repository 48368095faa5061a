/* SPDX-License-Identifier: MIT */
/* Capture of socket-interconnect traffic, by a collector that runs beside the workload. */
#ifndef TIEREMU_LINK_H
#define TIEREMU_LINK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"

#define LINK_INTERVAL_MIN_NS (20 * NS_PER_MS)
#define LINK_INTERVAL_MAX_NS (60 * NS_PER_S)

/* In the order of LINK_TOOL_CHOICES. */
enum link_tool {
	LINK_AUTO,
	LINK_PERF,
	LINK_PCM,
	LINK_PCM_NUMA,
	LINK_NONE
};
#define LINK_TOOL_CHOICES "auto|perf|pcm|pcm-numa|none"

struct link_request {
	enum link_tool tool;
	uint64_t interval_ns;
	/* A CPU of the near socket. */
	int near_cpu;
	/*
	 * Open for reading and writing, and empty: they get the collector's data and its
	 * messages. Descriptors, so that root opens no path that a user chose.
	 */
	int data_fd;
	int log_fd;
};

/* A figure that could not be had is NAN, and @reason says why. Plain data, safe to copy. */
struct link_totals {
	/* The collector that ran, or LINK_NONE. */
	enum link_tool tool;
	/* The time that the figures cover. */
	double covered_s;
	double in_bytes;
	double out_bytes;
	double local_accesses;
	double remote_accesses;
	char reason[ERROR_MAX];
	/* The figures miss more of the run than its unfinished interval; @reason says why. */
	bool partial;
	/* perf shared a counter with another user, and scaled its counts up. */
	bool estimated;
};

struct link_capture;

const char *link_tool_name(enum link_tool tool);

/* The collector that @tool would start here, judged without starting it. Fails if there is none. */
int link_choose(enum link_tool tool, enum link_tool *chosen);

/*
 * Returns once the collector counts. NULL, with the reason recorded, if none does.
 *
 * The collector is a child that the caller must not reap. It ends with the calling thread, if that
 * still has the right to signal it: a root caller has to stay root. Call this from outside any
 * cpuset that hides a socket. The collector is looked for on PATH, then in the sbin folders under
 * $TIEREMU_SYSROOT: a test must set both, or it starts the machine's own PCM.
 */
struct link_capture *link_start(const struct link_request *request);

/* Whether a blocked SIGINT, SIGTERM or SIGHUP is pending, which makes link_start() give up. */
bool link_stop_is_pending(void);

/* Ends the collector cleanly, sums its file, and frees @capture. */
void link_stop(struct link_capture *capture, struct link_totals *totals);

/* The totals of a run that had no capture. */
void link_totals_missing(struct link_totals *totals, const char *reason);

/*
 * Adds tool, basis, covered_s, total_in_bytes, total_out_bytes, local_accesses, remote_accesses,
 * partial and reason.
 */
void link_totals_to_json(const struct link_totals *totals, json_object *object);

/*
 * The data that crossed the link in both directions, or NAN. Use this to compare collectors:
 * pcm's "in" already covers both sockets, while perf's "in" and "out" are one direction each.
 */
double link_payload_bytes(const struct link_totals *totals);

#endif

/* SPDX-License-Identifier: MIT */
/* What the files of the recorder share. */
#ifndef TIEREMU_PROFILE_STATE_H
#define TIEREMU_PROFILE_STATE_H

#include "counters/counters.h"
#include "job/run.h"
#include "recorders/profile/bandwidth.h"
#include "recorders/profile/growth.h"
#include "recorders/profile/phases.h"
#include "recorders/profile/profile.h"
#include "recorders/profile/sites.h"

#define MAX_BINS 32768
#define BINS_PER_ROW 192
#define BINS_PER_PROCESS 64
/* The later phases get no curve. */
#define PHASES_WITH_BINS 64

enum source {
	FROM_NOTHING,
	FROM_PERF,
	FROM_MODULE
};

struct profile {
	unsigned int parts;
	const char *events;
	struct plan plan;
	enum source traffic_from;
	enum source heat_from;
	struct line left_out[NR_PARTS];
	json_object *warnings;

	int pass;
	int passes_done;
	struct folder *folder;
	struct counters *counters;
	struct sampler *sampler;
	/* Of the first pass. */
	uint64_t start_ns;

	/* The last reading, when the next is due, and what readings may yet cost. */
	uint64_t read_ns;
	uint64_t due_ns;
	int64_t credit_ns;
	uint64_t used_ns;
	struct job_stats stats;
	uint64_t looked_ns;
	/* What the probe of IC had moved by then, and since the reading before. */
	uint64_t probe_bytes;
	uint64_t fresh_probe_bytes;

	struct scope whole;
	struct growth growth;
	/* Since the last row of heat.csv. */
	struct bins row;
	uint64_t probes;
	uint64_t huge_probes;
	uint64_t unsound_rounds;
	struct bandwidths bandwidths;
	struct line no_bandwidth;
	/* A load from each tier, or NAN. */
	double local_ns;
	double remote_ns;
	struct line no_latency;

	struct phases phases;
	struct tree tree;
	struct sites sites;
};

extern const char *const part_names[NR_PARTS];

/* record.c */

void profile_begin(struct profile *profile, struct run *run);
/* Takes in what has come. Returns when to call it again at the latest. */
uint64_t profile_poll(struct profile *profile, struct run *run, bool ends_row);
void profile_end(struct profile *profile, struct run *run);

/* result.c and summary.c */

void profile_to_json(const struct profile *profile, const struct run *run, json_object *result);
void print_profile(FILE *stream, json_object *result);

/* intake.c */

/* Takes the samples and the notes that wait, in the order of their times. */
void take_in(struct profile *profile, struct run *run);
void write_heat_row(struct profile *profile, uint64_t ns);
void write_pages(struct profile *profile);

/* objects.c */

/* Adds `objects`, `other_memory` and the advice. */
void objects_to_json(const struct profile *profile, const struct run *run, json_object *result);
/* Adds the shares of a phase's accesses. */
void put_object_shares(const struct profile *profile, const struct scope *scope,
		       json_object *phase);

#endif

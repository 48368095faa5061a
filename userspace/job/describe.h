/* SPDX-License-Identifier: MIT */
/* A job's figures as JSON and as text, asked beside achieved, with what should be doubted. */
#ifndef TIEREMU_DESCRIBE_H
#define TIEREMU_DESCRIBE_H

#include <stdio.h>

#include "base/units.h"
#include "machine/job.h"
#include "machine/link_model.h"
#include "machine/waste.h"
#include "result/figures.h"

/* The kernel's counts lag, and a huge page moves whole. */
#define CAP_SLACK_BYTES (2 * MIB)

struct job_view {
	struct limits limits;
	struct job_stats stats;
	enum sensor sensor;
	/* The peaks are to be judged by these, if the cap was changed. */
	uint64_t highest_cap_bytes;
	uint64_t last_cap_bytes;
	/* How long it ran; 0 for a live job. */
	uint64_t wall_ns;
	/* Show what it holds now, and not only its peaks. */
	bool live;
	/* The program or --place chose the tier of some pages. */
	bool placed;
	/* The sensor ran for a profile, and no delay rests on it. */
	bool only_watched;
	/* Its processes ran before it. */
	bool attached;
	/* There was no job, and the peaks are from procfs. */
	bool jobless;
	/* A self-test of the program set the total delay. */
	bool calibrated;
};

void limits_to_json(const struct limits *limits, json_object *object);
/* Adds the figures, and "basis", "reasons" and "warnings". */
void job_to_json(const struct job_view *view, json_object *object);

/* The line that a summary opens with, if the latency was not emulated or the cap did not hold. */
void print_coverage(FILE *stream, const struct job_view *view);
void print_job(FILE *stream, const struct job_view *view);
void print_job_warnings(FILE *stream, const struct job_view *view);
void print_link(FILE *stream, const struct link_model *model, const struct link_load *load);
void print_waste(FILE *stream, const struct waste *waste);

#endif

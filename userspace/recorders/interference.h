/* SPDX-License-Identifier: MIT */
/* The run's record of lbench beside its job: the levels that it injects, or what it probes. */
#ifndef TIEREMU_RECORDERS_INTERFERENCE_H
#define TIEREMU_RECORDERS_INTERFERENCE_H

#include <stdio.h>

#include "base/json.h"
#include "base/meter.h"
#include "recorders/ic.h"

struct run;

struct neighbour {
	/* While lbench runs. */
	struct meter *meter;
	/* What it had moved when the program began. */
	uint64_t bytes_before;
	/* Those that loi.csv has. */
	uint64_t periods;
	struct ic ic;
	/* Another job was there when the probe timed the idle link. */
	bool had_company;
};

/* Takes over @meter_fd, which is -1 with no lbench. */
int neighbour_begin(struct run *run, int meter_fd);
/* The program begins at @start_ns. */
void neighbour_start(struct neighbour *neighbour, uint64_t start_ns);
/* lbench's bytes since then. */
uint64_t neighbour_bytes(const struct neighbour *neighbour);
/* Brings ic.csv and loi.csv up to the run's time, when lbench had moved @bytes. */
void neighbour_add_rows(struct run *run, uint64_t bytes);
void neighbour_end(struct neighbour *neighbour);

/* Why the run has no IC, or NULL if it has one. */
const char *neighbour_why_no_ic(const struct run *run);
/* Adds "loi", "loi_range" and "ic". */
void neighbour_settings_to_json(const struct run *run, json_object *settings);
/* Adds "interference" and "ic" to a result that has its "machine" and "warnings". */
void neighbour_to_json(const struct run *run, json_object *result);
void print_neighbour(FILE *stream, const struct run *run, json_object *result);

#endif

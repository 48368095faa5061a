/* SPDX-License-Identifier: MIT */
/* What turns a level of interference into a rate and back, and the file that keeps it. */
#ifndef LBENCH_CALIBRATION_H
#define LBENCH_CALIBRATION_H

#include <stdbool.h>

#include "base/json.h"
#include "lbench/site.h"
#include "link/link.h"

#define CALIBRATION_FILE "/var/cache/tieremu/lbench.json"

struct calibration {
	/* What it holds for. */
	char processor[64];
	struct idset nodes;
	struct idset near_cpus;
	/* Those that made the peak. */
	struct idset cpus;
	uint64_t size_bytes;
	/* Others were using the machine, so it holds only for the moment. */
	bool busy;

	/* lbench's own bytes, at 1 flop. */
	double thread_bytes_per_s;
	double peak_bytes_per_s;
	/* The curve runs straight from no traffic to this point, and on to the peak at LoI 100. */
	double mid_bytes_per_s;
	double mid_loi;

	/* LoI is a share of the modelled link, and nothing was measured. */
	bool modelled;
	/* LINK_NONE if LoI is a share of lbench's own bytes, and then @reason says why. */
	enum link_tool tool;
	/* Bytes a second, or remote accesses for pcm-numa; NAN with no collector. */
	double peak_link_per_s;
	char reason[ERROR_MAX];
};

/* Starts one for @site, with the peak to be made on the site's CPUs. */
void calibration_init(struct calibration *calibration, const struct site *site);
/* Returns false unless the module models a link. */
bool calibration_of_model(struct calibration *calibration, const struct site *site);
/* It was made on this machine, for the same memory, and on at least the site's CPUs. */
bool calibration_fits(const struct calibration *calibration, const struct site *site);

double calibration_rate(const struct calibration *calibration, double loi);
double calibration_loi(const struct calibration *calibration, double bytes_per_s);
/* How many threads hold @loi, at most one for each CPU of the peak. */
unsigned int calibration_threads(const struct calibration *calibration, double loi);

struct basis_text {
	char s[160];
};

/* Says what LoI is a share of. */
struct basis_text calibration_basis(const struct calibration *calibration);

/* The caller owns the result. */
json_object *calibration_to_json(const struct calibration *calibration);
/*
 * 1 if @file holds a sound calibration, and 0 if it may be replaced by one. Fails if it holds
 * anything else, which saving would destroy.
 */
int calibration_load(struct calibration *calibration, const char *file);
/* Makes the folder of @file, and fails unless it can be written. */
int calibration_prepare(const char *file);
int calibration_save(const struct calibration *calibration, const char *file);

#endif

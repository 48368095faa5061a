/* SPDX-License-Identifier: MIT */
/*
 * The pmu sensor's events and constants for one kind of CPU, from configs/pmu or the user's file.
 */
#ifndef TIEREMU_PMU_FILE_H
#define TIEREMU_PMU_FILE_H

#include "base/files.h"
#include "config/cpu_section.h"
#include "config/event_section.h"
#include "formula.h"

/* What the real slowdown was over the predicted one, for nine in ten programs. 0 if unknown. */
struct error_range {
	double low;
	double high;
};

struct pmu_file {
	struct path file;
	enum separation separation;
	struct pmu_event events[NR_PMU_ROLES];
	struct formula formula;
	/* With the stalls on each cache level, and with those on L1 alone. */
	struct error_range range;
	struct error_range load_range;
	/* Why to doubt the constants, or empty. */
	char caveat[INI_FILE_MAX_LINE + 1];
};

/* An error starts with FILE:LINE. */
int pmu_load(const char *file, struct pmu_file *pmu);
/* The file for the CPU in /proc/cpuinfo. Fails, naming the CPU, if there is none. */
int pmu_find(struct pmu_file *pmu);

#endif

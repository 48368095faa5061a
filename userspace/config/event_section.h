/* SPDX-License-Identifier: MIT */
/* A section that names one event, in a CPU file. */
#ifndef TIEREMU_EVENT_SECTION_H
#define TIEREMU_EVENT_SECTION_H

#include <stdbool.h>
#include <stdint.h>

#include "config/ini_file.h"

#define NR_EVENT_KEYS 13
extern const char *const event_keys[NR_EVENT_KEYS + 1];
/* The key that names another section, which gives the keys that this one leaves out. */
#define EVENT_SAME_AS (NR_EVENT_KEYS - 1)

#define MAX_COUNTERS 32

/* Fields of perf_event_attr. For a breakpoint, config1 is the address and config2 the length. */
struct pmu_event {
	bool present;
	uint32_t type;
	uint32_t bp_type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
};

struct role_event {
	struct pmu_event code;
	/* As perf takes and prints it, or empty. */
	char name[INI_FILE_MAX_LINE + 1];
	/* The PMU in sysfs whose type replaces that of @code, or empty. */
	char pmu[INI_FILE_MAX_LINE + 1];
	/* A bit for each counter that can take it, or 0 if it needs none. */
	uint32_t counters;
	/* Events between samples, or 0 to have the kernel hold a rate. */
	uint64_t period;
	/* How it differs from what the role means, or empty. */
	char caveat[INI_FILE_MAX_LINE + 1];
};

/* @event starts as zeros, and stays so if the section has no keys. */
int event_section_parse(const char *file, const char *role, const struct ini_value *values,
			struct role_event *event);

#endif

/* SPDX-License-Identifier: MIT */
/* The profiler's events for one kind of CPU, from a file in configs/cpus or the user's own. */
#ifndef TIEREMU_CPU_FILE_H
#define TIEREMU_CPU_FILE_H

#include "base/files.h"
#include "config/cpu_section.h"
#include "config/event_section.h"

/* In the order of role_names. Those up to ROLE_SAMPLE all run in the first pass. */
enum event_role {
	ROLE_LOCAL_LINES,
	ROLE_REMOTE_LINES,
	/* Each count stands for twice as many operations as one of the role before. */
	ROLE_FLOPS_1,
	ROLE_FLOPS_2,
	ROLE_FLOPS_4,
	ROLE_FLOPS_8,
	ROLE_FLOPS_16,
	ROLE_SAMPLE,
	ROLE_PREFETCHES,
	ROLE_USELESS_PREFETCHES,
	ROLE_L2_LINES_IN,
	ROLE_LOADS,
	ROLE_STORES,
	ROLE_L1_ACTIVE_CYCLES,
	ROLE_L1_MISS_CYCLES,
	ROLE_L1_PURE_MISS_CYCLES,
	ROLE_L2_ACCESSES,
	ROLE_CYCLES,
	ROLE_LOAD_STALLS,
	ROLE_STORE_STALLS,
	ROLE_L2_STALLS,
	ROLE_L3_STALLS,
	ROLE_L3_MISSES,
	NR_ROLES
};
extern const char *const role_names[NR_ROLES];

/* x86 has four debug registers. */
#define MAX_BREAKPOINTS 4
#define MAX_COUNTERS 32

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

struct events_file {
	struct path file;
	enum separation separation;
	struct role_event roles[NR_ROLES];
};

/* An error starts with FILE:LINE. */
int events_file_load(const char *file, struct events_file *events);
/* The file for the CPU in /proc/cpuinfo. Fails, naming the CPU, if there is none. */
int events_file_find(struct events_file *events);

#endif

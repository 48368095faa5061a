/* SPDX-License-Identifier: MIT */
/* The events and constants of one kind of CPU, from a file in configs/cpus or the user's own. */
#ifndef TIEREMU_CPU_FILE_H
#define TIEREMU_CPU_FILE_H

#include "base/files.h"
#include "config/event_section.h"
#include "formula.h"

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
	/* Only the sensor counts these. */
	ROLE_REMOTE,
	ROLE_LOCAL,
	/* These take the place of the two remote ones, where that tier is a CXL expander. */
	ROLE_EXPANDER,
	ROLE_EXPANDER_LINES,
	NR_ROLES
};
extern const char *const role_names[NR_ROLES];
/* The role that stands for each of the formula's. */
extern const enum event_role formula_roles[NR_PMU_ROLES];

/* x86 has four debug registers. */
#define MAX_BREAKPOINTS 4

/* What a file's events for local and for remote memory tell apart. */
enum separation {
	/* The file does not say, and is trusted. */
	SEPARATES_UNKNOWN,
	/* All of a core's socket, from the other sockets. */
	SEPARATES_SOCKETS,
	/* A core's node, from all others. */
	SEPARATES_NODES,
	/* A core's node, from the other sockets. The rest of its socket is either or neither. */
	SEPARATES_UNSPLIT_SOCKETS
};

/* What the real slowdown was over the predicted one, for nine in ten programs. 0 if unknown. */
struct error_range {
	double low;
	double high;
};

struct cpu_constants {
	struct formula formula;
	/* With the stalls on each cache level, and with those on L1 alone. */
	struct error_range range;
	struct error_range load_range;
	/* Why to doubt the constants, or empty. */
	char caveat[INI_FILE_MAX_LINE + 1];
};

struct cpu_file {
	struct path file;
	enum separation separation;
	struct role_event roles[NR_ROLES];
	/* Those of @roles that the pmu sensor counts, in the module's order. */
	struct pmu_event sensor_events[NR_PMU_ROLES];
	struct cpu_constants constants;
};

/* The profiler makes do with any event. The sensor needs enough of them for the formula. */
enum cpu_file_use {
	FOR_PROFILER,
	FOR_SENSOR
};

/* An error starts with FILE:LINE. */
int cpu_file_load(const char *file, enum cpu_file_use use, struct cpu_file *cpu);
/* The shipped file for the CPU in /proc/cpuinfo. Fails, naming the CPU, if there is none. */
int cpu_file_find(enum cpu_file_use use, struct cpu_file *cpu);
/* Has the remote roles count an expander. Returns false, and changes nothing, if they cannot. */
bool cpu_file_take_expander(struct cpu_file *cpu);

#endif

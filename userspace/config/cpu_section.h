/* SPDX-License-Identifier: MIT */
/* The [cpu] section of a PMU file or an events file, by which the file for this CPU is found. */
#ifndef TIEREMU_CPU_SECTION_H
#define TIEREMU_CPU_SECTION_H

#include "base/files.h"
#include "config/ini_file.h"

#define NR_CPU_KEYS 5
extern const char *const cpu_keys[NR_CPU_KEYS + 1];

/* What a file's events for local and for remote memory tell apart. */
enum separation {
	/* The file does not say, and is trusted. */
	SEPARATES_UNKNOWN,
	/* All of a core's socket, from the other sockets. */
	SEPARATES_SOCKETS,
	/* A core's node, from all others. */
	SEPARATES_NODES,
	/* A core's node, from the other sockets. The rest of its socket may be either, or neither.
	 */
	SEPARATES_UNSPLIT_SOCKETS
};

/* The CPUs that a file fits. With no [cpu] section, it fits none. */
struct cpu_range {
	char vendor[INI_FILE_MAX_LINE + 1];
	uint64_t family;
	bool models[INI_MAX_ID + 1];
	bool steppings[INI_MAX_ID + 1];
	enum separation separation;
};

int cpu_section_parse(const char *file, const struct ini_value *values, struct cpu_range *range);

struct cpu_files {
	/* Among the shipped ones. */
	const char *folder;
	/* For messages: what such a file is called, and the flag that takes the user's own. */
	const char *kind;
	const char *flag;
	int (*read_range)(const char *file, struct cpu_range *range);
};

/* The file for the CPU in /proc/cpuinfo. Fails, naming the CPU, if there is none. */
int cpu_files_find(const struct cpu_files *files, struct path *chosen);

#endif

/* SPDX-License-Identifier: MIT */
/* The flags by which attach and profile name what already runs. */
#ifndef TIEREMU_CLI_RUN_ATTACH_H
#define TIEREMU_CLI_RUN_ATTACH_H

#include "cli/run_flags.h"

/* The kernel's PID_MAX_LIMIT. */
#define MAX_PID (4 << 20)

#define ATTACH_FLAGS(run, flags)                                                              \
	FLAG("pid", "PID", flag_count, &(flags)->pid, "attach this process and its children", \
	     .min = 1, .max = MAX_PID),                                                       \
		FLAG("cgroup", "PATH", flag_text, &(flags)->cgroup,                           \
		     "attach this cgroup, as it is"),                                         \
		FLAG("duration", "TIME", flag_time, &(run)->duration_ns,                      \
		     "record it for so long (default: until Ctrl-C, or its end)")

static inline bool asks_to_attach(const struct run_flags *flags)
{
	return flags->pid || flags->cgroup;
}

/* Refuses what needs a program's start. A percentage with no footprint is of what it holds now. */
int attach_check(struct run *run, struct run_flags *flags);
int attach_name_command(struct run *run, const struct run_flags *flags);
/* Those that its cgroup allows, in the local tier. */
int attach_cpus(const struct run *run, struct idset *cpus);
void warn_of_remote_cpus(const char *cgroup, const struct tiers *tiers);

#endif

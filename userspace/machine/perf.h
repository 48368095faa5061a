/* SPDX-License-Identifier: MIT */
/* Opens the event of a role, and says why the kernel would not. */
#ifndef TIEREMU_COUNTERS_PERF_H
#define TIEREMU_COUNTERS_PERF_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "config/cpu_file.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"
#define ANY_CPU (-1)

#define NO_COUNTER                                                                        \
	"an event got no counter in this time; stop perf and PCM, and run with --sensor " \
	"pagetable, since the pmu sensor holds counters too"

/* Fails if the CPU shows no counters of its own. */
int perf_check_pmu(void);
/*
 * Fails if the kernel would open @event and ignore its config1, as one does that is older than the
 * CPU. Such a kernel does not know which counters each event may use either.
 */
int perf_check_mask(const struct pmu_event *event);
/* An event that follows a task from its next exec, with threads and children, in user mode. */
int perf_describe(const struct role_event *event, struct perf_event_attr *attr);
/* Returns the descriptor, or fails and keeps errno. @role is for the message. */
int perf_open(const struct perf_event_attr *attr, const char *role, pid_t pid, int cpu);

#endif

/* SPDX-License-Identifier: MIT */
/* The machine as a result describes it, and the way back from `up`. */
#ifndef TIEREMU_CONTROL_MACHINE_H
#define TIEREMU_CONTROL_MACHINE_H

#include "base/error.h"
#include "machine/journal.h"
#include "machine/topology.h"

#define THP_SETTING "/sys/kernel/mm/transparent_hugepage/enabled"
#define BALANCING_SETTING "/proc/sys/kernel/numa_balancing"
#define BALANCE_JOBS_SETTING TIEREMU_CONFIGFS "/balance_jobs"
/* What `up` knew and cannot be seen once the CPUs are offline. */
#define LAYOUT_FILE STATE_DIR "/layout.json"

/* @uncore_hz is 0 if the clock was left alone. */
int machine_save_layout(enum layout layout, uint64_t uncore_hz, bool counts_expander);
/* Whether 'up' has found that the events for an expander count the remote tier. */
bool machine_counts_expander(void);
/* Real nodes are taken for sockets if the module was loaded by hand. */
enum layout machine_layout(void);
/* Undoes the journal, and keeps other people's pinnings through that. Under the state lock. */
int machine_undo(void);
/* Whether NUMA balancing is on, and moves the pages of every job. */
bool balances_jobs(void);
struct line cpu_brand(void);
/* The part that needs no tiers. */
void host_to_json(json_object *object);
void machine_to_json(const struct tiers *tiers, json_object *object);

#endif

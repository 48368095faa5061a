/* SPDX-License-Identifier: MIT */
/* What a capture needs to know of the machine, and what it changes there. */
#ifndef TIEREMU_MACHINE_LINK_COUNTERS_H
#define TIEREMU_MACHINE_LINK_COUNTERS_H

#include <stdbool.h>

#include "base/idset.h"

/* The sockets with an online CPU, which are all that PCM sees. */
int machine_sockets(void);
/* Whether any job has the pmu sensor. */
bool machine_has_counted_job(void);
/* Whether the kernel lists @pmu, such as "uncore_upi". */
bool machine_has_pmu(const char *pmu);
/* The CPUs through which @pmu is read on the socket of @cpu. */
struct idset machine_pmu_cpus(const char *pmu, int cpu);

struct counter_claim {
	int lock_fd;
	bool has_journalled;
};

/* Fails while another capture or a PCM tool runs, since each clears the other's counters. */
int counters_claim(struct counter_claim *claim);
/* Loads the msr module if PCM needs it, and journals that and the settings that PCM changes. */
int counters_prepare_for_pcm(struct counter_claim *claim, int log_fd);
/* Undoes what PCM left changed, and lets the next capture in. */
void counters_release(struct counter_claim *claim);

#endif

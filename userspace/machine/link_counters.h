/* SPDX-License-Identifier: MIT */
/* What a capture needs to know of the machine, and what it changes there. */
#ifndef TIEREMU_MACHINE_LINK_COUNTERS_H
#define TIEREMU_MACHINE_LINK_COUNTERS_H

#include <stdbool.h>

#include "base/idset.h"

#define MAX_EVENTS_PER_LINK 3

struct link_event {
	const char *name;
	bool outward;
	unsigned int event;
	unsigned int umask;
};

/* The events that count a kind of link's payload. */
struct link_pmu {
	const char *name;
	unsigned int flits_per_line;
	size_t nr_events;
	struct link_event events[MAX_EVENTS_PER_LINK];
};

/* The sockets with an online CPU, which are all that PCM sees. */
int machine_sockets(void);
/* Whether any job has the pmu sensor. */
bool machine_has_counted_job(void);
/* Whether the module counts the link's mix of reads and writes whenever there is a job. */
bool machine_counts_mix(void);
/* Fails while a PCM tool has the counters that it would use for that. */
int machine_check_mix_counters(void);
/* The kind that the kernel lists; or NULL, with the error. */
const struct link_pmu *machine_link_pmu(void);
/* Tells the module the events of the links of @cpu's socket, if there are any. */
int machine_offer_link_events(int cpu);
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

/* SPDX-License-Identifier: MIT */
/* Which sensor the module gives new jobs. */
#ifndef TIEREMU_SENSOR_H
#define TIEREMU_SENSOR_H

#include "base/tiers.h"
#include "config/cpu_file.h"
#include "machine/link_model.h"

/* In the order of SENSOR_CHOICES. */
enum sensor {
	SENSOR_AUTO,
	SENSOR_PMU,
	SENSOR_PAGETABLE
};
#define SENSOR_CHOICES "auto|pmu|pagetable"

const char *sensor_name(enum sensor sensor);
/*
 * Finds this CPU's events, unless @pmu has a file. Fails, saying why, if there are none, or if they
 * are known to count wrongly with this kernel or these @tiers.
 */
int sensor_prepare_events(struct cpu_file *pmu, const struct tiers *tiers);
/* NULL goes back to the page tables. */
int sensor_set_events(const struct cpu_file *pmu);
/* SENSOR_PMU if the module has events, else SENSOR_PAGETABLE. */
enum sensor sensor_default(void);
/*
 * The same for a job that has @asked for a link, or else shares the machine's. A modelled link
 * needs all lines, so it takes page tables on a CPU whose events miss some.
 */
enum sensor sensor_for_link(const struct link_model *asked);
/* Whether the pmu sensor is there, and its events see prefetched lines too. */
bool counters_can_load_link(void);

#endif

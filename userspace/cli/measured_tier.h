/* SPDX-License-Identifier: MIT */
/* measure --out: a tier file for real memory. */
#ifndef TIEREMU_MEASURED_TIER_H
#define TIEREMU_MEASURED_TIER_H

#include "config/tier_file.h"
#include "patterns/loaded_latency.h"

/* It has only the latency unless the memory was saturated. */
struct tier_file tier_of_measurement(const struct loaded_latency *found);
/* Fails unless @file is new, and can be made. */
int measured_tier_check(const char *file);
/* Measures @nodes from @cpus. Leaves no file on failure. */
int measured_tier_write(const char *file, const struct idset *cpus, const struct idset *nodes);

#endif

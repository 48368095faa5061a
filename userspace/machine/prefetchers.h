/* SPDX-License-Identifier: MIT */
/* Switches the L2 prefetchers off for one job at a time. The journal has the old settings. */
#ifndef TIEREMU_PREFETCHERS_H
#define TIEREMU_PREFETCHERS_H

#include <stdint.h>

#include "base/idset.h"

/* Fails unless this is a CPU whose switch is known. Needs no root. */
int prefetchers_check(void);
/* These two need root and the state lock. The first undoes itself on failure. */
int prefetchers_off(const struct idset *cpus, const char *job);
int prefetchers_restore(const char *job);

/* The bits that disable this CPU's prefetchers; or 0, with the error recorded. */
uint64_t prefetchers_bits(void);
/* @devices holds N/msr for each CPU. The call above fixes it: no environment steers root's writes.
 */
int prefetchers_off_in(const char *devices, uint64_t bits, const struct idset *cpus,
		       const char *job);

#endif

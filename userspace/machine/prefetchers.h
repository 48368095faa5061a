/* SPDX-License-Identifier: MIT */
/*
 * Switches the L2 prefetchers off for one job at a time. The old settings are written down first,
 * so that any later tieremu can put them back.
 */
#ifndef TIEREMU_PREFETCHERS_H
#define TIEREMU_PREFETCHERS_H

#include <stdint.h>

#include "base/idset.h"

/* Fails unless this is a CPU whose switch is known. Needs no root. */
int prefetchers_check(void);
/* These two need root and the state lock. @owner is a job's name. Undoes itself on failure. */
int prefetchers_off(const struct idset *cpus, const char *owner);
/* Does nothing if @owner holds none. */
int prefetchers_restore(const char *owner);

/* The same on any files. The calls above fix these in code: no environment steers root's writes. */
struct prefetcher_files {
	/* Holds N/msr for each CPU. */
	const char *devices;
	const char *record;
};
/* The bits that disable this CPU's prefetchers; or 0, with the error recorded. */
uint64_t prefetchers_bits(void);
int prefetchers_off_in(const struct prefetcher_files *files, uint64_t bits,
		       const struct idset *cpus, const char *owner);
int prefetchers_restore_in(const struct prefetcher_files *files, const char *owner);

#endif

/* SPDX-License-Identifier: MIT */
/* Linux's own promotion and demotion, for --policy kernel. */
#ifndef TIEREMU_KERNEL_TIERING_H
#define TIEREMU_KERNEL_TIERING_H

#include <stdint.h>

#include "base/tiers.h"

#define DEMOTION_SETTING "/sys/kernel/mm/numa/demotion_enabled"

struct moved_bytes {
	uint64_t promoted;
	uint64_t demoted;
};

/* Fails, with the remedy, unless this kernel and boot can move pages between @tiers. */
int kernel_tiering_check(const struct tiers *tiers);
/* For the whole machine. Both need the state lock. */
int kernel_tiering_on(const struct tiers *tiers, uint64_t cap_bytes);
int kernel_tiering_off(void);
/* Since boot, and of all processes. */
struct moved_bytes kernel_tiering_moves(void);

#endif

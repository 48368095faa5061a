/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_SELFTEST_COUNTERS_H
#define TIEREMU_SELFTEST_COUNTERS_H

#include "base/tiers.h"

/*
 * Fails, saying why, unless the module's events count the loads of a short remote chase, and none
 * of one over the local tier's other nodes.
 */
int counters_work(const struct tiers *tiers);

#endif

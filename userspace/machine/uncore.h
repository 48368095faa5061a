/* SPDX-License-Identifier: MIT */
/* The far socket's uncore clock: a real way to slow the remote tier, on Intel servers. */
#ifndef TIEREMU_UNCORE_H
#define TIEREMU_UNCORE_H

#include "machine/topology.h"

/* Fails unless the remote socket can be held at @hz. Changes nothing. */
int uncore_check(const struct tier_plan *plan, uint64_t hz);
/* Before the socket's CPUs go, since its files go with them. The journal undoes it. */
int uncore_set(const struct tier_plan *plan, uint64_t hz);

#endif

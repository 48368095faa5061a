/* SPDX-License-Identifier: MIT */
/* Whether what a CPU's events call local and remote are the tiers. */
#ifndef TIEREMU_SEPARATION_H
#define TIEREMU_SEPARATION_H

#include "config/cpu_file.h"
#include "machine/topology.h"

/* Fails, with the remedy, unless they take all of the local tier for local. */
int separation_check_local(enum separation separation, const struct tiers *tiers);
/* Fails unless they take the remote tier for remote. */
int separation_check_remote(enum separation separation, enum layout layout);

#endif

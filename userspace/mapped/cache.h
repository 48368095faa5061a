/* SPDX-License-Identifier: MIT */
/* The page cache that a job has read into the remote tier, where it would slow whoever is next. */
#ifndef TIEREMU_MAPPED_CACHE_H
#define TIEREMU_MAPPED_CACHE_H

#include "base/tiers.h"

/* For a cgroup that tieremu made, as its job ends. Needs root. */
void drop_remote_cache(const char *cgroup, const struct tiers *tiers);

#endif

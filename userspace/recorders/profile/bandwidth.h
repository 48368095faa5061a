/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_BANDWIDTH_H
#define TIEREMU_BANDWIDTH_H

#include "base/tiers.h"

struct bandwidths {
	double local_bytes_per_s;
	double remote_bytes_per_s;
};

/*
 * As @cpus see the tiers, the remote one through a link of @link_bytes_per_s. They are measured
 * once for each `up`, and kept in the user's cache.
 */
int tier_bandwidths(const struct tiers *tiers, const struct idset *cpus, uint64_t link_bytes_per_s,
		    struct bandwidths *bandwidths);

#endif

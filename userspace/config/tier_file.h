/* SPDX-License-Identifier: MIT */
/* A kind of remote memory, from a file in configs/tiers or the user's own. */
#ifndef TIEREMU_TIER_FILE_H
#define TIEREMU_TIER_FILE_H

#include "base/files.h"
#include "base/units.h"
#include "config/curve.h"
#include "config/peaks.h"
#include "uapi.h"

/* What the file leaves out is 0. It gives at least one of latency and bandwidth. */
struct tier_file {
	struct path file;
	bool paged;
	/* The total for one load or request on an idle link, and the line that gave it. */
	uint64_t latency_ns;
	int latency_line;
	uint64_t bytes_per_s;
	struct curve curve;
	struct peaks peaks;
};

/* An error starts with FILE:LINE. An unknown name lists those that there are. */
int tier_load(const char *name_or_file, struct tier_file *tier);

#endif

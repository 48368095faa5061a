/* SPDX-License-Identifier: GPL-2.0 */
/* What every file of the module uses. */
#ifndef TIEREMU_BASE_H
#define TIEREMU_BASE_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "core/compat.h"
#include "core/model.h"

#define NO_LIMIT U64_MAX
#define LINE_BYTES 64

/* Logs why a write was refused, since configfs hands back only the number. */
#define refuse(error, ...)                          \
	({                                          \
		pr_notice_ratelimited(__VA_ARGS__); \
		-(error);                           \
	})

/* Pages of one node, with no I/O and no OOM kill: from what is free, or from clean cache too. */
#define GFP_TAKE                                                                          \
	((GFP_HIGHUSER & ~(__GFP_RECLAIM | __GFP_IO | __GFP_HARDWALL)) | __GFP_THISNODE | \
	 __GFP_NOWARN | __GFP_NOMEMALLOC)
#define GFP_EVICT (GFP_TAKE | __GFP_DIRECT_RECLAIM | __GFP_RETRY_MAYFAIL)
/* A large table, which is not worth an OOM kill. */
#define GFP_TABLE (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
/* A job's, to be made with its cgroup as the active one, whose limits then hold for it. */
#define GFP_JOB_TABLE (GFP_TABLE | __GFP_ACCOUNT)

/* The nodes are fixed from load to unload. The last three are read with READ_ONCE(). */
struct tiers {
	nodemask_t local;
	nodemask_t remote;
	/* CPUs that numa=fake gives to a remote node as well as to a local one. */
	cpumask_t shared;
	u64 native_latency_ns;
	u64 local_latency_ns;
	u64 cache_bytes;
};

extern struct tiers tiers;

unsigned long tier_pages(const nodemask_t *nodes);
unsigned long node_usable_pages(int node);
bool node_is_low(int node);

struct tracepoint *__init tracepoint_named(const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The limits and the records that the command shares with the module. */
#ifndef TIEREMU_UAPI_H
#define TIEREMU_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The bounds of the settings in configfs. */
#define MAX_LATENCY_NS 100000
#define MAX_WAIT_PERCENT 1000
#define MAX_BLIND_WAITS_PER_S 100000000
#define MAX_REQUEST_NS 100000000LL
#define MIN_POOL_BYTES (1ULL << 20)
#define MAX_INTERLEAVE 255
/* 2^57: the most that five levels of page tables map. */
#define MAX_SIZE_BYTES (1ULL << 57)
#define MIN_LINK_BYTES_PER_S 1000000ULL
#define MAX_LINK_BYTES_PER_S 10000000000000ULL
#define MAX_CURVE_POINTS 8
#define MAX_LINK_EVENTS 16

/* clang-format off */
/* The lines of a job's stats that only ever grow. */
#define JOB_COUNTERS(DO) \
	DO(steered_pages) DO(bypass_pages) \
	DO(run_ns) DO(unsensed_ns) DO(fallback_ns) DO(unlike_ns) \
	DO(remote_accesses) DO(waits) DO(sensed_waits) \
	DO(cached_accesses) DO(overlapped_accesses) DO(saturated_accesses) \
	DO(marginal_waits) DO(crowded_waits) DO(skewed_waits) DO(streamed_pages) \
	DO(link_bytes) DO(link_wait_ns) DO(queue_ns) DO(samples) DO(huge_samples) \
	DO(link_write_bytes) DO(unknown_mix_bytes) \
	DO(sleeps) DO(owed_ns) DO(fine_ns) DO(delay_ns) DO(overhead_ns) DO(unpaid_ns) \
	DO(local_read_bytes) DO(remote_read_bytes) DO(lost_rounds) \
	DO(pool_reads) DO(pool_read_bytes) DO(pool_read_ns) DO(pool_late_ns) \
	DO(pool_write_bytes) DO(pool_write_ns) DO(pool_refusals) DO(pool_kills)
/* clang-format on */

/* A job's file "threads" is an array of these. An unused one has no @thread. */
struct thread_totals {
	/* In the first PID namespace; and its process, in its own. */
	__s32 thread;
	__s32 process;
	__u64 remote_accesses;
	/* What it came to owe, and its waits for the link. */
	__u64 delay_ns;
};

/* The rest is what is read from this device. */
#define HEAT_DEVICE "tieremu-heat"
#define HEAT_PROBES 512
#define HEAT_WINDOWS 6

/*
 * Puts so many pages that were moved on the modelled link, and returns 0; or, while the link has
 * yet to carry the last ones, puts none there and returns the microseconds that this will take.
 */
#define HEAT_PROMOTED _IO(0xe7, 1)
#define HEAT_DEMOTED _IO(0xe7, 2)
#define MAX_MOVED_PAGES 512

/* The low bits of a probe. The rest is the address of its page. */
#define PROBE_TOUCHES 0x7ULL
#define PROBE_REMOTE 0x8ULL
/* Part of a huge page, and so not watched. */
#define PROBE_HUGE 0x10ULL
#define PROBE_FLAGS 0xfffULL

/*
 * Some pages of one process were watched for a window. Those that were touched were watched again
 * for a quarter as long, and so on. PROBE_TOUCHES counts the windows in which a page was touched.
 */
struct heat_round {
	/* CLOCK_MONOTONIC, in the middle of the first window. */
	__u64 time_ns;
	/* Each probe stands for @pages, over this much of the process's run time. */
	__u64 covers_ns;
	__u64 pages;
	/* 0 after the last. */
	__u64 window_ns[HEAT_WINDOWS];
	/* In the PID namespace of whoever chose the job. */
	__s32 pid;
	/* One page, always the same, is probed in each aligned block of 2^@shift pages. */
	__u32 shift;
	/* Goes up once every block has had its turn. */
	__u32 lap;
	__u32 count;
	__u64 probes[HEAT_PROBES];
};

#endif

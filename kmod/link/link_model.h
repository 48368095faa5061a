/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic of the modelled link. Unit tests compile it too. */
#ifndef TIEREMU_LINK_MODEL_H
#define TIEREMU_LINK_MODEL_H

#include "core/model.h"

/* The time over which the load is averaged, and the most that one update covers. */
#define LOAD_WINDOW_NS (128 * MODEL_MS)
/* How far a flow may run ahead of the link. */
#define ALLOWANCE_NS (4 * MODEL_MS)
/* The carried loads, in percent, between which the link comes to count as saturated. */
#define BUSY_LOAD 90
#define SATURATED_LOAD 95
/* Rounds of sharing out what the short queues left. */
#define SERVE_ROUNDS 8

/*
 * Straight lines from (0, 0) through each point. Loads rise up to 100, and latencies do not fall.
 */
struct link_curve {
	unsigned int count;
	struct {
		unsigned int load;
		unsigned int added_ns;
	} points[MAX_CURVE_POINTS];
};

/* What a link of @bytes_per_ms carries in @ns, which is at most a second. */
static inline __u64 link_bytes_in(__u64 bytes_per_ms, __u64 ns)
{
	return bytes_per_ms * (ns / MODEL_MS) + bytes_per_ms * (ns % MODEL_MS) / MODEL_MS;
}

/*
 * Shares *@capacity among the queues, with max-min fairness: each gets the same, or all that it
 * holds. Returns that amount; leaves the unused capacity, and the queues that are not empty.
 */
static inline __u64 link_serve(__u64 *queues, unsigned int *count, __u64 *capacity)
{
	__u64 served = 0;
	unsigned int round, i;

	for (round = 0; round < SERVE_ROUNDS && *count && *capacity >= *count; round++) {
		__u64 share = *capacity / *count;

		for (i = *count; i--;) {
			__u64 taken = model_min(queues[i], share);

			*capacity -= taken;
			queues[i] -= taken;
			if (!queues[i])
				queues[i] = queues[--*count];
		}
		served += share;
	}
	return served;
}

/*
 * When a lane that is busy until @free_at will have carried @bytes more. Idle time counts for up
 * to the allowance, or one request after another could never fill it.
 */
static inline __u64 link_lane_end(__u64 free_at, __u64 now, __u64 bytes, __u64 bytes_per_ms)
{
	__u64 earliest = now - model_min(now, ALLOWANCE_NS);

	return (free_at > earliest ? free_at : earliest) + bytes * MODEL_MS / bytes_per_ms;
}

/* The pool's max-min share: what the CPUs leave, or as much as each of the @waiting ones gets. */
static inline __u64 link_pool_share(__u64 bytes_per_ms, __u64 taken_per_ms, unsigned int waiting)
{
	__u64 left = bytes_per_ms - model_min(taken_per_ms, bytes_per_ms);
	__u64 fair = (bytes_per_ms + waiting) / (waiting + 1);

	return left > fair ? left : fair;
}

/* Adds @amount to a sum that forgets with LOAD_WINDOW_NS, of which @ns have passed. */
static inline __u64 link_fade(__u64 sum, __u64 amount, __u64 ns)
{
	__u64 kept = (LOAD_WINDOW_NS - model_min(ns, LOAD_WINDOW_NS)) * (1 << 16) / LOAD_WINDOW_NS;

	return model_min((sum * kept >> 16) + amount, 1ULL << 47);
}

/* What a CPU would have asked for in a window, had it not been stalled for @stall_ns of it. */
static inline __u64 link_offered(__u64 bytes, __u64 stall_ns)
{
	__u64 free = LOAD_WINDOW_NS - model_min(stall_ns, LOAD_WINDOW_NS);

	return bytes * WHOLE / model_clamp(free * WHOLE / LOAD_WINDOW_NS, WHOLE / 64, WHOLE);
}

/*
 * The offered load, in percent: what was @sent, and up to what stalled CPUs @wanted as the load
 * @carried nears the peak. Below that, a stall only spreads a burst into time when its thread
 * would have slept, and holds nothing back.
 */
static inline __u64 link_offered_load(__u64 sent, __u64 wanted, __u64 carried)
{
	__u64 weight = model_clamp(carried, BUSY_LOAD, SATURATED_LOAD) - BUSY_LOAD;

	return sent + (wanted - model_min(sent, wanted)) * weight / (SATURATED_LOAD - BUSY_LOAD);
}

/*
 * The latency that queueing adds at an offered @load, in percent. Past 100 no more is carried, so
 * by Little's law the wait grows in proportion to what is offered.
 */
static inline __u64 link_added_ns(const struct link_curve *curve, __u64 load, __u64 native_ns)
{
	__u64 from_load = 0, from_ns = 0;
	unsigned int i;

	for (i = 0; i < curve->count; i++) {
		__u64 to_load = curve->points[i].load, to_ns = curve->points[i].added_ns;

		if (load < to_load)
			return from_ns +
			       (to_ns - from_ns) * (load - from_load) / (to_load - from_load);
		from_load = to_load;
		from_ns = to_ns;
	}
	if (load > 100)
		from_ns += native_ns * model_min(load - 100, 1 << 20) / 100;
	return model_min(from_ns, MAX_LATENCY_NS);
}

/* Between the curves of reads alone and of as many writes as reads. */
static inline __u64 link_blend_ns(__u64 alone_ns, __u64 mixed_ns, __u64 read_percent)
{
	__u64 writes = model_min(100 - read_percent, 50);

	return (alone_ns * (50 - writes) + mixed_ns * writes) / 50;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From accessed bits to waits: the arithmetic of the pagetable sensor, which unit tests compile
 * too.
 *
 * A bit says that a page was touched in a sweep; not how often, nor whether the line was cached. A
 * page that is touched again and again mostly has the same few lines used, and one that comes back
 * after a rest has lost its lines. So only returns are counted, and the touches that they hide are
 * those of a program that picks its pages at random.
 */
#ifndef TIEREMU_TOUCH_MODEL_H
#define TIEREMU_TOUCH_MODEL_H

#include "core/model.h"

#ifdef __KERNEL__
#include <linux/bitops.h>
#define model_bits(mask) ((__u64)hweight64(mask))
#else
#define model_bits(mask) ((__u64)__builtin_popcountll(mask))
#endif

#define PAGE_LINES 64
/* A page that was touched in so many sweeps before this one, and in this one, is hot. */
#define HISTORY 3
/* About as many accesses a sweep as make a page hot. A bit tells of no more. */
#define HOT_ACCESSES 3

/* The misses that a core has in flight at most: by demand, by its prefetcher, and by any means. */
#define FILL_BUFFERS 10
#define PREFETCHES 16
#define MAX_LINES_IN_FLIGHT 48
/* The prefetcher stops at the end of a page, and takes so many misses to start again. */
#define RESTART_WAITS 2

/* How many periods' worth of waits may be kept for a thread with time to spare. */
#define RESERVE_PERIODS 8
/* The same for cache lines, which the sample finds in much larger lumps. */
#define LINE_RESERVE_PERIODS 1024
#define MAX_SUPPLY (1ULL << 40)

/* What is known of up to 64 neighbouring pages. Each mask has one bit for each. */
struct page_marks {
	__u64 seen;
	/* The hits of the last sweeps, newest first; and how many of those were really made. */
	__u64 history[HISTORY];
	unsigned int age;
	/* The row that the last sweep took for a stream. */
	__u64 streamed;
};

/* One sweep's findings in one tier, in pages of the whole address space. */
struct touches {
	__u64 touched;
	__u64 hot;
	__u64 streamed;
	/* Not in a stream, and not touched in the last sweep. */
	__u64 returned;
	/* The returned pages whose history is known; and those that had rested for two sweeps. */
	__u64 known;
	__u64 rested;
	/* The most that one watched page stands for. */
	__u64 weight;
};

/* The same for the size of the working set, over both tiers, since they share the cache. */
struct reuse {
	__u64 hot;
	/* Of the others: those touched in an earlier sweep, those touched in this one, and both. */
	__u64 marked;
	__u64 caught;
	__u64 recaught;
};

/*
 * The pages, of a mask of those newly touched, that lie in a row of eight or more. Under random
 * access a page is newly touched with a chance of at most a quarter, so such a row is a stream.
 */
static inline __u64 model_rows(__u64 fresh)
{
	__u64 starts = fresh & fresh >> 1;

	starts &= starts >> 2;
	starts &= starts >> 4;
	starts |= starts << 1;
	starts |= starts << 2;
	return starts | starts << 4;
}

/* A row may lie across two sweeps. */
static inline __u64 model_stream(const struct page_marks *marks, __u64 hits)
{
	return model_rows((hits | marks->history[0]) & ~marks->history[1] & ~marks->history[2]);
}

static inline __u64 model_hot(const struct page_marks *marks, __u64 hits)
{
	return hits & marks->history[0] & marks->history[1] & marks->history[2];
}

/* Adds those of @hits that are in @tier, each for @weight pages. */
static inline void model_count(struct touches *touches, const struct page_marks *marks, __u64 hits,
			       __u64 tier, __u64 weight)
{
	__u64 rows = model_stream(marks, hits);
	__u64 returned = hits & tier & ~rows & ~marks->history[0];

	touches->touched += weight * model_bits(hits & tier);
	touches->hot += weight * model_bits(model_hot(marks, hits) & tier);
	touches->streamed += weight * model_bits(rows & ~marks->streamed & tier);
	touches->returned += weight * model_bits(returned);
	if (marks->age >= HISTORY - 1) {
		touches->known += weight * model_bits(returned);
		touches->rested += weight * model_bits(returned & ~marks->history[1]);
	}
	touches->weight = model_max(touches->weight, weight);
}

static inline void model_count_reuse(struct reuse *reuse, const struct page_marks *marks,
				     __u64 hits, __u64 weight)
{
	__u64 hot = model_hot(marks, hits);

	reuse->hot += weight * model_bits(hot);
	reuse->marked += weight * model_bits(marks->seen & ~hot);
	reuse->caught += weight * model_bits(hits & ~hot);
	reuse->recaught += weight * model_bits(hits & marks->seen & ~hot);
}

static inline void model_remember(struct page_marks *marks, __u64 hits)
{
	unsigned int k;

	marks->streamed = model_stream(marks, hits);
	for (k = HISTORY - 1; k; k--)
		marks->history[k] = marks->history[k - 1];
	marks->history[0] = hits;
	marks->seen |= hits;
	marks->age += marks->age < HISTORY;
}

/* A range that is drawn again knows no more than a new one, or old phases would swell the set. */
static inline void model_forget(struct page_marks *marks)
{
	marks->seen &= marks->history[0] | marks->history[1] | marks->history[2];
}

/* For a range that goes on with only these @pages. */
static inline void model_keep(struct page_marks *marks, __u64 pages)
{
	unsigned int k;

	marks->seen &= pages;
	marks->streamed &= pages;
	for (k = 0; k < HISTORY; k++)
		marks->history[k] &= pages;
}

/* Call after model_remember(), for @pages that were touched before anyone watched them. */
static inline void model_adopt(struct page_marks *marks, __u64 pages)
{
	marks->history[0] |= pages;
	marks->streamed |= pages;
}

/* A running mean is kept as MEAN_SWEEPS times its value. */
#define MEAN_SWEEPS 4

static inline void model_mean(__u64 *mean, __u64 value)
{
	model_fade(mean, value, MEAN_SWEEPS);
}

/* @part of @all in WHOLEs, up to 2^20 times. 0 if there is nothing. */
static inline __u64 model_ratio(__u64 part, __u64 all)
{
	return all ? model_min(model_min(part, 1ULL << 53) * WHOLE / all, 1 << 30) : 0;
}

static inline void model_note_reuse(struct reuse *means, const struct reuse *reuse)
{
	model_mean(&means->hot, reuse->hot);
	model_mean(&means->marked, reuse->marked);
	model_mean(&means->caught, reuse->caught);
	model_mean(&means->recaught, reuse->recaught);
}

/*
 * The size of the working set, up to @limit pages, by capture and recapture: the share of touched
 * pages that were marked before is the share of the whole set that is marked.
 */
static inline __u64 model_set_pages(const struct reuse *means, __u64 limit)
{
	__u64 warm = model_min(means->marked / MEAN_SWEEPS, limit) *
		     model_ratio(means->caught, means->recaught) / WHOLE;

	if (means->caught && !means->recaught)
		return limit;
	return model_min(means->hot / MEAN_SWEEPS + warm, limit);
}

/* The share of accesses to a set that miss the cache: none if it fits, all at twice the size. */
static inline __u64 model_miss_share(__u64 set_pages, __u64 cache_pages)
{
	if (set_pages >= 2 * cache_pages)
		return WHOLE;
	return set_pages <= cache_pages ? 0 : (set_pages - cache_pages) * WHOLE / cache_pages;
}

static inline void model_note_touches(struct touches *means, const struct touches *touches)
{
	model_mean(&means->touched, touches->touched);
	model_mean(&means->hot, touches->hot);
	model_mean(&means->streamed, touches->streamed);
	model_mean(&means->returned, touches->returned);
	model_mean(&means->known, touches->known);
	model_mean(&means->rested, touches->rested);
	means->weight = touches->weight;
}

/*
 * The chance that a page in use is left alone for a sweep. It starts from one watched page that
 * was, so that a few returns are not multiplied on no evidence. Pages that a loop comes back to at
 * a steady beat never rest twice; but the chance is also at least the returns' share of the
 * touches.
 */
static inline __u64 model_rest_chance(const struct touches *means)
{
	__u64 prior = model_max(means->weight, 1);
	__u64 rested = model_ratio(means->rested + prior, means->known + prior);
	__u64 single = means->touched - model_min(means->streamed, means->touched);
	__u64 least = model_ratio(means->returned, single);

	/* Under random access the two are equal, and the greater would be so by chance. */
	return model_clamp(least > rested + WHOLE / 16 ? least : rested, WHOLE / 8, WHOLE);
}

/*
 * The accesses that @returned pages stand for. A page that gets r a sweep, at random, rests with
 * the chance q = exp(-r), and returns with q (1 - q). So each return stands for
 * -ln q / (q (1 - q)), and -ln q = 2 (y + y^3/3 + y^5/5 + ...) with y = (1 - q) / (1 + q).
 */
static inline __u64 model_accesses(__u64 returned, __u64 rest_chance)
{
	__u64 q = rest_chance, y = (WHOLE - q) * WHOLE / (WHOLE + q), y2 = y * y / WHOLE;
	__u64 series = WHOLE + y2 / 3 + y2 * y2 / WHOLE / 5;

	return (returned * (2 * series * WHOLE * WHOLE / (q * (WHOLE + q))) + WHOLE / 2) / WHOLE;
}

/*
 * The share of the touched pages that random access does not explain, and that are taken to be
 * cached. The more uneven the use of pages, the less a page tells of its lines.
 */
static inline __u64 model_skew(const struct touches *means)
{
	__u64 explained = means->returned * WHOLE / model_rest_chance(means) + means->streamed;

	return model_ratio(means->touched - model_min(explained, means->touched), means->touched);
}

/* What went past the cache in one sweep. */
struct misses {
	/* Single lines; and how many of them are only the least that hot pages can have had. */
	__u64 scattered;
	__u64 saturated;
	__u64 streamed_pages;
	/* Single lines that did not. */
	__u64 cached;
};

/* @set_share and @hot_share are the miss shares of the working set, and of its hot pages alone. */
static inline struct misses model_misses(const struct touches *touches, const struct touches *means,
					 __u64 set_share, __u64 hot_share)
{
	__u64 accesses = model_accesses(touches->returned, model_rest_chance(means));
	struct misses misses = { .scattered = accesses * set_share / WHOLE,
				 .streamed_pages = touches->streamed * set_share / WHOLE };
	__u64 least = touches->hot * HOT_ACCESSES * hot_share / WHOLE;

	misses.cached = accesses - misses.scattered;
	if (means->hot > means->touched / 2 && least > misses.scattered) {
		misses.saturated = least - misses.scattered;
		misses.scattered = least;
	}
	return misses;
}

static inline __u64 model_lines(const struct misses *misses)
{
	return misses->scattered + misses->streamed_pages * PAGE_LINES;
}

/* By Little's law, the mean number of @lines in flight, in WHOLEs. */
static inline __u64 model_in_flight(__u64 lines, __u64 run_ns, __u64 native_ns)
{
	return model_ratio(model_min(lines, MAX_SUPPLY) * native_ns, run_ns);
}

/*
 * Misses that wait for one another never have more than one in flight, give or take the sample's
 * error. Several in flight on average do not wait for one another, and such misses are taken to go
 * on until the fill buffers are full. That is in doubt until the mean is well above two.
 */
#define SERIAL_IN_FLIGHT (3 * WHOLE / 2)
#define PARALLEL_IN_FLIGHT (5 * WHOLE / 2)
#define CROWDED_IN_FLIGHT (7 * WHOLE / 2)

/*
 * Run time also passes in the kernel, and while a hypervisor has the CPU. So misses that were seen
 * to overlap are believed to for some more sweeps; @held keeps that.
 */
static inline __u64 model_hold_in_flight(__u64 *held, __u64 in_flight)
{
	*held -= *held / 16;
	if (in_flight >= PARALLEL_IN_FLIGHT)
		*held = model_max(*held, model_min(in_flight, FILL_BUFFERS * WHOLE));
	return model_max(*held, in_flight);
}

/* The waits that scattered @misses come to. Between the two bounds, they are some of each kind. */
static inline __u64 model_scattered_waits(__u64 misses, __u64 in_flight)
{
	__u64 above =
		model_clamp(in_flight, SERIAL_IN_FLIGHT, PARALLEL_IN_FLIGHT) - SERIAL_IN_FLIGHT;
	__u64 parallel = misses * above / (PARALLEL_IN_FLIGHT - SERIAL_IN_FLIGHT);

	return misses - parallel + parallel / FILL_BUFFERS;
}

/* A slow stream waits only for the prefetcher to start. One that keeps it full waits for it all. */
static inline __u64 model_stream_waits(__u64 pages, __u64 in_flight)
{
	__u64 late = (PAGE_LINES / PREFETCHES - RESTART_WAITS) *
		     model_min(in_flight / PREFETCHES, WHOLE);

	return pages * (RESTART_WAITS * WHOLE + late) / WHOLE;
}

/* The kernel clears a new page as fast as a stream can go. */
static inline __u64 model_clearing_waits(__u64 pages)
{
	return pages * (PAGE_LINES / PREFETCHES);
}

/*
 * The run time until the next sweep. Long periods cost least, and count the fewest touches of
 * cached lines; but a third of the pages in use have to rest for one. A process that is filling
 * new memory is about to use it, in a way that is not known yet. The latency plays no part, so the
 * count does not depend on it.
 */
static inline __u64 model_sweep_period(__u64 period_ns, const struct touches *means,
				       __u64 new_pages, __u64 hot_share, __u64 waiting)
{
	__u64 rests = model_rest_chance(means);

	if (waiting < WHOLE / 256)
		return model_min(2 * period_ns, MAX_PERIOD_NS);
	if (rests < WHOLE / 4 || (hot_share && means->hot > means->touched / 3) ||
	    new_pages > means->touched)
		period_ns -= period_ns / 4;
	else if (rests < WHOLE / 3)
		period_ns -= period_ns / 16;
	else if (rests > WHOLE * 4 / 9)
		period_ns += period_ns / 8;
	return model_clamp(period_ns, MIN_PERIOD_NS, BUSY_PERIOD_NS);
}

/*
 * More pages than the cache holds were touched in two sweeps running, and few others: a new phase
 * has swamped the sample. Until the period has come down it is counted too low, so that cannot wait
 * for the running means.
 */
static inline bool model_is_swamped(const struct touches *touches, __u64 cache_pages)
{
	__u64 again = touches->touched -
		      model_min(touches->returned + touches->streamed, touches->touched);

	return again > cache_pages && again > touches->touched * 3 / 4;
}

/* Accesses that were seen in an address space, and that its threads have yet to be charged. */
struct supply {
	__u64 accesses;
	/* The threads' run time since the last fill, and what is left of the time before it. */
	__u64 run_ns;
	__u64 share_ns;
};

/*
 * Returns the accesses that overflowed: more than the threads would get through, at one in
 * @step_ns, if they ran as long again @reserve times.
 */
static inline __u64 model_fill(struct supply *supply, __u64 accesses, __u64 step_ns, __u64 reserve)
{
	__u64 total = supply->accesses + accesses;

	supply->accesses =
		model_min(model_min(total, reserve * supply->run_ns / step_ns), MAX_SUPPLY);
	supply->share_ns = supply->run_ns;
	supply->run_ns = 0;
	return total - supply->accesses;
}

/*
 * A thread's share of the supply, by its run time. By Little's law it cannot have waited for more
 * than @run_ns / @native_ns accesses, one after another.
 */
static inline __u64 model_draw(struct supply *supply, __u64 run_ns, __u64 native_ns)
{
	__u64 share = supply->accesses;

	if (run_ns < supply->share_ns)
		share = share * (run_ns * (1 << 20) / supply->share_ns) >> 20;
	share = model_min(share, run_ns / native_ns);
	supply->accesses -= share;
	supply->share_ns -= model_min(run_ns, supply->share_ns);
	return share;
}

#endif

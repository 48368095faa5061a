/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What writes take from a link's reads. The module and the command both compile this. */
#ifndef TIEREMU_MIX_MODEL_H
#define TIEREMU_MIX_MODEL_H

#include <linux/types.h>

#define MAX_PEAKS 8
#define MIN_READ_PERCENT 25
#define MAX_PEAK_PERCENT 400
/* Of a share of the reads' rate. */
#define MIX_ONE 10000
/* A counted mix may be wrong by one write for each eight reads. */
#define MIX_DOUBT (MIX_ONE / 8)

/*
 * The most that the link carries both ways together, in percent of what reads get alone, against
 * the reads' share. That falls from point to point.
 */
struct link_peaks {
	unsigned int count;
	struct {
		unsigned int read_percent;
		unsigned int total_percent;
	} points[MAX_PEAKS];
};

/* The reads' share of some traffic, in percent. Both are below 2^56. */
static inline unsigned int mix_read_percent(__u64 read, __u64 written)
{
	__u64 all = read + written, percent = all ? (100 * read + all / 2) / all : 100;

	return percent > MIN_READ_PERCENT ? percent : MIN_READ_PERCENT;
}

/*
 * The jobs' share of reads, from the whole link's traffic @in and @out, of which they read @own; or
 * 0 if the rest leaves it in doubt. Others may have written back none of what they read, or all.
 * Each is below 2^48.
 */
static inline unsigned int mix_of_jobs(__u64 in, __u64 out, __u64 own)
{
	__u64 others = in > own ? in - own : 0, likely, least, most;

	if (!in || !own)
		return 0;
	if (!others)
		return mix_read_percent(in, out);
	/* Write-backs for each MIX_ONE lines that the jobs read. */
	likely = out * MIX_ONE / in;
	least = out > others ? (out - others) * MIX_ONE / own : 0;
	most = out < own ? out * MIX_ONE / own : MIX_ONE;
	if (least + MIX_DOUBT < likely || most > likely + MIX_DOUBT)
		return 0;
	return mix_read_percent(in, out);
}

/*
 * What reads get at a mix, in MIX_ONEs of what they get alone. The peak runs in straight lines
 * through the points. Past the last they lose no more, since nothing holds the writes back.
 */
static inline unsigned int mix_read_share(const struct link_peaks *peaks, int reads)
{
	int from_reads = 100, from_total = MIX_ONE, share;
	unsigned int i;

	for (i = 0; i < peaks->count && reads < from_reads; i++) {
		int to_reads = peaks->points[i].read_percent;
		int to_total = peaks->points[i].total_percent * (MIX_ONE / 100);
		int at = reads > to_reads ? reads : to_reads;

		from_total += (to_total - from_total) * (from_reads - at) / (from_reads - to_reads);
		from_reads = at;
	}
	share = from_total * from_reads / 100;
	return share < MIX_ONE ? share : MIX_ONE;
}

#endif

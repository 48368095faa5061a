// SPDX-License-Identifier: MIT
#include "config/peaks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "config/curve.h"

#define EXAMPLE "75%:42GB/s, 50%:51GB/s"
/* For figures that were rounded. */
#define SLACK 1.01

int reads_parse(const char *text, uint64_t *read_percent)
{
	char reads[8], writes[8], extra;
	uint64_t read, written;
	double percent;

	if (sscanf(text, "%7[0-9]:%7[0-9]%c", reads, writes, &extra) == 2 &&
	    !parse_count(reads, 1, UINT32_MAX, &read) &&
	    !parse_count(writes, 0, UINT32_MAX, &written))
		percent = 100.0 * read / (read + written);
	else if (!strchr(text, '%') || parse_percent(text, &percent))
		percent = 0;
	if (percent < MIN_READ_PERCENT)
		return fail(
			"'%s' is no share of reads; give %d%% to 100%%, or reads to writes as in 2:1",
			text, MIN_READ_PERCENT);
	*read_percent = lround(percent);
	return 0;
}

static int insert_point(void *points, const char *point)
{
	struct peaks *peaks = points;
	char share[32], rate[32], extra;
	uint64_t reads, bytes_per_s, at;
	size_t length;

	if (sscanf(point, " %31[0-9] %% : %31[^:;%]%c", share, rate, &extra) != 2)
		return fail(
			"'%s' is not a whole percentage of reads and a rate; write peaks like %s",
			point + strspn(point, " \t"), EXAMPLE);
	for (length = strlen(rate); length && strchr(" \t", rate[length - 1]); length--)
		rate[length - 1] = '\0';
	if (parse_count(share, MIN_READ_PERCENT, 99, &reads))
		return fail(
			"there is no peak at %s%% reads; give %d%% to 99%%, and that of reads alone as the bandwidth",
			share, MIN_READ_PERCENT);
	if (bandwidth_parse(rate, &bytes_per_s))
		return -1;
	if (peaks->count == MAX_PEAKS)
		return fail("there are too many peaks; keep %d at most", MAX_PEAKS);
	for (at = peaks->count++; at && peaks->points[at - 1].read_percent <= reads; at--) {
		if (peaks->points[at - 1].read_percent == reads)
			return fail("there are two peaks at %s%% reads; keep one", share);
		peaks->points[at] = peaks->points[at - 1];
	}
	peaks->points[at].read_percent = reads;
	peaks->points[at].bytes_per_s = bytes_per_s;
	return 0;
}

int peaks_parse(const char *text, struct peaks *peaks)
{
	struct peaks parsed = { 0 };

	if (points_parse(text, insert_point, &parsed))
		return -1;
	*peaks = parsed;
	return 0;
}

int peaks_check(const struct peaks *peaks, uint64_t bytes_per_s)
{
	for (uint64_t i = 0; i < peaks->count; i++) {
		uint64_t total = peaks->points[i].bytes_per_s,
			 reads = peaks->points[i].read_percent;

		if (total * reads / 100.0 > SLACK * bytes_per_s)
			return fail(
				"%" PRIu64
				"%% of %s is more than reads get alone, %s; lower that peak, or raise the bandwidth",
				reads, rate_text(total).s, rate_text(bytes_per_s).s);
		if (total < bytes_per_s / 100)
			return fail("a peak of %s is under 1%% of the bandwidth; check its unit",
				    rate_text(total).s);
	}
	return 0;
}

struct link_peaks peaks_in_percent(const struct peaks *peaks, uint64_t bytes_per_s)
{
	struct link_peaks relative = { .count = peaks->count < MAX_PEAKS ? peaks->count
									 : MAX_PEAKS };

	for (unsigned int i = 0; i < relative.count; i++) {
		relative.points[i].read_percent = peaks->points[i].read_percent;
		relative.points[i].total_percent =
			fmin(round(100.0 * peaks->points[i].bytes_per_s / bytes_per_s),
			     MAX_PEAK_PERCENT);
	}
	return relative;
}

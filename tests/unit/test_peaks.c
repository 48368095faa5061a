// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "config/peaks.h"

static bool refused(const char *text, const char *cause)
{
	struct peaks peaks = { .count = 99 };

	return peaks_parse(text, &peaks) && strstr(last_error(), cause) && peaks.count == 99;
}

static void order_spacing_and_units_make_no_difference(void)
{
	static const struct peaks expected = { 2, { { 75, 42000000000 }, { 50, 51500000000 } } };
	static const char *const texts[] = {
		"75%:42GB/s, 50%:51.5GB/s",
		"50%:51500MB/s,75%:42000MB/s",
		" 75 % : 42 GB/s ,\t50% :51.5GB/s ",
	};
	struct peaks peaks;

	for (size_t i = 0; i < 3; i++)
		CHECK(!peaks_parse(texts[i], &peaks) && !memcmp(&peaks, &expected, sizeof(peaks)));
}

static void bad_peaks_are_refused(void)
{
	CHECK(refused("", "write peaks like"));
	CHECK(refused("1:1:42GB/s", "write peaks like"));
	CHECK(refused("75%:42GB/s 50%:51GB/s", "write peaks like"));
	CHECK(refused("50%:51,2GB/s", ""));
	CHECK(refused("100%:34GB/s", "as the bandwidth"));
	CHECK(refused("24%:34GB/s", "no peak at 24%"));
	CHECK(refused("50%:1GB/s, 60%:1GB/s, 50%:2GB/s", "two peaks at 50%"));
	CHECK(refused(
		"51%:1GB/s,52%:1GB/s,53%:1GB/s,54%:1GB/s,55%:1GB/s,56%:1GB/s,57%:1GB/s,58%:1GB/s,59%:1GB/s",
		"too many"));
}

static void writes_cannot_speed_reads_up(void)
{
	const struct peaks peaks = { 1, { { 50, 68000000000 } } };

	CHECK(!peaks_check(&peaks, 34000000000));
	CHECK(peaks_check(&peaks, 33000000000) && strstr(last_error(), "more than reads get"));
	CHECK(peaks_check(&peaks, 7000000000000) && strstr(last_error(), "its unit"));
}

static void reads_are_a_share_or_a_ratio(void)
{
	static const char *const bad[] = { "", "67", "0.5", "24%", "101%", "0:1", "1:4", "2:1:1" };
	uint64_t reads;

	CHECK(!reads_parse("2:1", &reads) && reads == 67);
	CHECK(!reads_parse("1:0", &reads) && reads == 100);
	CHECK(!reads_parse("66.6%", &reads) && reads == 67);
	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		CHECK(reads_parse(bad[i], &reads) && reads == 67);
}

static void reads_get_their_share_of_the_peak_between_points(void)
{
	const struct link_peaks upi = { 2, { { 80, 110 }, { 50, 150 } } }, none = { 0 };
	const struct link_peaks too_good = { 1, { { 50, MAX_PEAK_PERCENT } } };

	CHECK(mix_read_share(&upi, 100) == MIX_ONE);
	CHECK(mix_read_share(&upi, 90) == 9450 && mix_read_share(&upi, 80) == 8800);
	CHECK(mix_read_share(&upi, 65) == 8450 && mix_read_share(&upi, 50) == 7500);
	CHECK(mix_read_share(&upi, 0) == 7500);
	CHECK(mix_read_share(&none, 50) == MIX_ONE && mix_read_share(&too_good, 60) == MIX_ONE);
}

static void an_idle_link_has_reads_alone(void)
{
	CHECK(mix_read_percent(0, 0) == 100 && mix_read_percent(2, 1) == 67);
	CHECK(mix_read_percent(0, 1ULL << 55) == MIN_READ_PERCENT);
}

static void counters_give_the_mix_only_where_the_jobs_explain_them(void)
{
	CHECK(mix_of_jobs(3000, 1000, 3000) == 75);
	CHECK(mix_of_jobs(3000, 1000, 4000) == 75);
	CHECK(mix_of_jobs(3300, 1100, 3000) == 75);
	/* Beside as much again, only the extremes are sure. */
	CHECK(mix_of_jobs(6000, 0, 3000) == 100);
	CHECK(mix_of_jobs(6000, 6000, 3000) == 50);
	CHECK(mix_of_jobs(6000, 3000, 3000) == 0);
	CHECK(mix_of_jobs(6000, 1000, 3000) == 0);
	CHECK(mix_of_jobs(6000, 5000, 3000) == 0);
	CHECK(mix_of_jobs(6000, 0, 0) == 0);
	CHECK(mix_of_jobs(0, 0, 3000) == 0);
}

int main(void)
{
	RUN(counters_give_the_mix_only_where_the_jobs_explain_them);
	RUN(order_spacing_and_units_make_no_difference);
	RUN(bad_peaks_are_refused);
	RUN(writes_cannot_speed_reads_up);
	RUN(reads_are_a_share_or_a_ratio);
	RUN(reads_get_their_share_of_the_peak_between_points);
	RUN(an_idle_link_has_reads_alone);
	return finish();
}

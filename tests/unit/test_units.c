// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "base/units.h"

typedef int parser(const char *text, uint64_t *value);

static bool reads(parser *parse, const char *text, uint64_t expected)
{
	uint64_t value = ~expected;

	return !parse(text, &value) && value == expected;
}

/* The message has the cause, quotes the text, and ends with a remedy. */
static bool refuses(parser *parse, const char *text, const char *cause)
{
	uint64_t value;

	return parse(text, &value) == -1 && strstr(last_error(), cause) &&
	       strstr(last_error(), text) && strstr(last_error(), "; write it like ");
}

static bool shows(struct quantity_text text, const char *expected)
{
	return strcmp(text.s, expected) == 0;
}

static void sizes_are_powers_of_1024_however_spelt(void)
{
	static const char *const forty[] = {
		"40G", "40g", "40GB", "40gb", "40GiB", "40 GiB", "040G"
	};

	for (size_t i = 0; i < ARRAY_SIZE(forty); i++)
		CHECK(reads(parse_size, forty[i], 42949672960));
	CHECK(reads(parse_size, "7B", 7));
	CHECK(reads(parse_size, "4K", 4096));
	CHECK(reads(parse_size, "100M", 104857600));
	CHECK(reads(parse_size, "2T", 2199023255552));
}

static void times_come_out_in_nanoseconds(void)
{
	CHECK(reads(parse_time, "200ns", 200));
	CHECK(reads(parse_time, "3us", 3000));
	CHECK(reads(parse_time, "3\u00b5s", 3000));
	CHECK(reads(parse_time, "20MS", 20000000));
	CHECK(reads(parse_time, "10 s", 10000000000));
	CHECK(reads(parse_time, "2min", 120000000000));
	CHECK(reads(parse_time, "1h", 3600000000000));
}

static void rates_are_powers_of_1000(void)
{
	CHECK(reads(parse_rate, "9B/s", 9));
	CHECK(reads(parse_rate, "2kB/s", 2000));
	CHECK(reads(parse_rate, "500MB/s", 500000000));
	CHECK(reads(parse_rate, "16GB/s", 16000000000));
	CHECK(reads(parse_rate, "1.2TB/s", 1200000000000));
}

static void fractions_round_to_the_nearest(void)
{
	CHECK(reads(parse_size, "1.5G", 1610612736));
	CHECK(reads(parse_size, ".5K", 512));
	CHECK(reads(parse_size, "0.1K", 102));
	CHECK(reads(parse_size, "0.2K", 205));
	CHECK(reads(parse_time, "0.35us", 350));
	CHECK(reads(parse_time, "1.000000001s", 1000000001));
}

static void only_zero_goes_without_a_unit(void)
{
	CHECK(reads(parse_size, "0", 0));
	CHECK(reads(parse_time, "0.0", 0));
	CHECK(refuses(parse_size, "4096", "has no unit"));
	CHECK(refuses(parse_size, "0.5", "has no unit"));
	CHECK(refuses(parse_time, "200", "has no unit"));
	CHECK(refuses(parse_rate, "16", "has no unit"));
}

static void anything_but_plain_decimals_is_refused(void)
{
	static const char *const bad[] = { "",	    "G",    ".",    ".G",   "-1G",   "+1G",
					   " 1G",   "1e3K", "0x1K", "infG", "nanG",  "1,5G",
					   "1..5G", "1G5",  "1GG",  "1P",   "1_000K" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK(refuses(parse_size, bad[i], "is not a size"));
}

static void a_unit_of_another_kind_is_refused(void)
{
	CHECK(refuses(parse_size, "10ms", "is not a size"));
	CHECK(refuses(parse_time, "5m", "is not a time"));
	CHECK(refuses(parse_rate, "100Gb/s", "could mean bits"));
	CHECK(refuses(parse_rate, "16GB", "is not a rate"));
	CHECK(refuses(parse_rate, "16GiB/s", "is not a rate"));
}

static void large_quantities_are_exact_or_refused(void)
{
	char digits[6000];
	uint64_t bytes;

	CHECK(reads(parse_size, "9007199254740993B", 9007199254740993));
	CHECK(reads(parse_size, "8388607T", 8388607 * TIB));
	CHECK(refuses(parse_size, "8388608T", "too large"));
	CHECK(refuses(parse_size, "18446744073709551617B", "too large"));
	CHECK(refuses(parse_time, "9999999h", "too large"));

	/* More than a long double holds. */
	memset(digits, '9', sizeof(digits));
	memcpy(digits + sizeof(digits) - 2, "K", 2);
	CHECK(parse_size(digits, &bytes) == -1);
}

static void percentages_run_from_0_to_100(void)
{
	static const char *const bad[] = { "150%", "100.01", "-1%", "%", "", "25%%", "nan", "1e1" };
	double percent;

	CHECK(!parse_percent("0%", &percent) && percent == 0);
	CHECK(!parse_percent("12.5%", &percent) && percent == 12.5);
	CHECK(!parse_percent("100", &percent) && percent == 100);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK(parse_percent(bad[i], &percent) && strstr(last_error(), "from 0% to 100%"));
}

static void counts_are_whole_and_within_both_bounds(void)
{
	static const char *const bad[] = { "1", "11", "", "-2", "+2", " 2", "2.0", "0x2", "2K" };
	uint64_t count;

	CHECK(!parse_count("2", 2, 10, &count) && count == 2);
	CHECK(!parse_count("010", 2, 10, &count) && count == 10);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK(parse_count(bad[i], 2, 10, &count) && strstr(last_error(), "from 2 to 10"));
	CHECK(!parse_count("18446744073709551615", 0, UINT64_MAX, &count) && count == UINT64_MAX);
	CHECK(parse_count("18446744073709551616", 0, UINT64_MAX, &count) == -1);
	CHECK(parse_count("-1", 0, UINT64_MAX, &count) == -1);
}

static void quantities_print_in_the_largest_unit_that_fits(void)
{
	CHECK(shows(size_text(0), "0 B"));
	CHECK(shows(size_text(1023), "1023 B"));
	CHECK(shows(size_text(1024), "1.00 KiB"));
	CHECK(shows(size_text(100 * MIB), "100.0 MiB"));
	CHECK(shows(size_text(UINT64_MAX), "16777216.0 TiB"));
	CHECK(shows(time_text(350), "350 ns"));
	CHECK(shows(time_text(1250), "1.25 us"));
	CHECK(shows(time_text(3600e9), "3600.0 s"));
	CHECK(shows(rate_text(16e9), "16.0 GB/s"));
}

/* A triad element takes about this long. */
static void a_time_below_a_nanosecond_does_not_print_as_zero(void)
{
	CHECK(strncmp(time_text(0.4).s, "0.4", 3) == 0);
}

static void a_printed_size_reads_back_within_its_rounding(void)
{
	for (uint64_t bytes = 1; bytes < UINT64_C(1) << 61; bytes += bytes / 3 + 1) {
		uint64_t back = 0;

		CHECK(!parse_size(size_text(bytes).s, &back));
		CHECK(back >= bytes - bytes / 200 && back <= bytes + bytes / 200);
	}
}

static void a_sleep_lasts_at_least_as_long_as_asked(void)
{
	uint64_t start = now_ns();

	sleep_ns(5 * NS_PER_MS);
	CHECK(now_ns() - start >= 5 * NS_PER_MS);
}

int main(void)
{
	RUN(sizes_are_powers_of_1024_however_spelt);
	RUN(times_come_out_in_nanoseconds);
	RUN(rates_are_powers_of_1000);
	RUN(fractions_round_to_the_nearest);
	RUN(only_zero_goes_without_a_unit);
	RUN(anything_but_plain_decimals_is_refused);
	RUN(a_unit_of_another_kind_is_refused);
	RUN(large_quantities_are_exact_or_refused);
	RUN(percentages_run_from_0_to_100);
	RUN(counts_are_whole_and_within_both_bounds);
	RUN(quantities_print_in_the_largest_unit_that_fits);
	RUN(a_time_below_a_nanosecond_does_not_print_as_zero);
	RUN(a_printed_size_reads_back_within_its_rounding);
	RUN(a_sleep_lasts_at_least_as_long_as_asked);
	return finish();
}

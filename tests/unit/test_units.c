// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "base/units.h"

#define VECTORS "tests/unit/unit_vectors.txt"

static bool shows(struct quantity_text text, const char *expected)
{
	return strcmp(text.s, expected) == 0;
}

/* Returns as the parser does. */
static int parse(const char *kind, const char *text, long double *value)
{
	uint64_t whole = 0;
	double percent = 0;
	int result = strcmp(kind, "size") == 0	 ? parse_size(text, &whole)
		     : strcmp(kind, "time") == 0 ? parse_time(text, &whole)
		     : strcmp(kind, "rate") == 0 ? parse_rate(text, &whole)
						 : parse_percent(text, &percent);

	*value = (long double)whole + percent;
	return result;
}

/* A refusal has the cause, quotes the text, and ends with a remedy. */
static bool holds(const char *kind, const char *text, const char *expected)
{
	long double value;

	if (*expected != '!')
		return !parse(kind, text, &value) && value == strtold(expected, NULL);
	return parse(kind, text, &value) == -1 && strstr(last_error(), expected + 1) &&
	       strstr(last_error(), text) && strstr(last_error(), "; ");
}

static void the_shared_vectors_hold(void)
{
	FILE *file = fopen(VECTORS, "r");
	char line[256];
	int count = 0;

	for (int number = 1; file && fgets(line, sizeof(line), file); number++) {
		char *rest = line, *kind, *text;

		if (*line == '#' || *line == '\n')
			continue;
		kind = strsep(&rest, "|");
		text = strsep(&rest, "|");
		check(rest && holds(kind, text, strsep(&rest, "\n")), kind, VECTORS, number);
		count++;
	}
	CHECK(file && !fclose(file) && count >= 80);
}

static void more_digits_than_a_long_double_holds_are_refused(void)
{
	char digits[6000];
	uint64_t bytes;

	memset(digits, '9', sizeof(digits));
	memcpy(digits + sizeof(digits) - 2, "K", 2);
	CHECK(parse_size(digits, &bytes) == -1);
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
	RUN(the_shared_vectors_hold);
	RUN(more_digits_than_a_long_double_holds_are_refused);
	RUN(counts_are_whole_and_within_both_bounds);
	RUN(quantities_print_in_the_largest_unit_that_fits);
	RUN(a_time_below_a_nanosecond_does_not_print_as_zero);
	RUN(a_printed_size_reads_back_within_its_rounding);
	RUN(a_sleep_lasts_at_least_as_long_as_asked);
	return finish();
}

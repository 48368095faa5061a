// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "config/curve.h"

static bool refused(const char *text, const char *cause)
{
	struct curve curve = { .count = 99 };

	return curve_parse(text, &curve) && strstr(last_error(), cause) && curve.count == 99;
}

static void spacing_case_and_units_make_no_difference(void)
{
	static const struct curve expected = { 2, { { 50, 20, 20 }, { 100, 1500, 1500 } } };
	static const char *const texts[] = {
		"50%:+20ns, 100%:+1500ns",
		"50%:+20NS,100%:+1.5us",
		" 50 % : + 20 ns ,\t100% :+1.5 us ",
	};
	struct curve curve;

	for (size_t i = 0; i < 3; i++)
		CHECK(!curve_parse(texts[i], &curve) && !memcmp(&curve, &expected, sizeof(curve)));
}

static void a_curve_may_stay_level_but_not_fall(void)
{
	struct curve curve;

	CHECK(!curve_parse("10%:+0, 50%:+20ns, 60%:+20ns", &curve) && curve.count == 3);
	CHECK(refused("50%:+20ns, 60%:+19ns", "falls from +20ns to +19ns at 60%"));
}

static void a_point_may_have_a_second_time_for_writes(void)
{
	static const struct curve expected = { 2, { { 50, 20, 20 }, { 100, 90, 2000 } } };
	struct curve curve;

	CHECK(!curve_parse("50%:+20ns, 100%:+90ns / +2us", &curve));
	CHECK(!memcmp(&curve, &expected, sizeof(curve)));
	CHECK(refused("50%:+20ns/+90ns, 60%:+30ns", "falls from +90ns to +30ns at 60%"));
	CHECK(refused("50%:+20ns/90ns", "write a curve like"));
	CHECK(refused("50%:+20ns/+30ns/+40ns", "write a curve like"));
}

static void loads_rise_from_1_to_100(void)
{
	CHECK(refused("50%:+1ns, 50%:+2ns", "50% after 50%"));
	CHECK(refused("50%:+1ns, 40%:+2ns", "40% after 50%"));
	CHECK(refused("0%:+1ns", "no point at 0%"));
	CHECK(refused("101%:+1ns", "no point at 101%"));
	CHECK(refused("18446744073709551666%:+1ns", "no point at"));
}

static void a_curve_stays_within_the_modules_bounds(void)
{
	char text[1024] = "1%:+0,2%:+0,3%:+0,4%:+0,5%:+0,6%:+0,7%:+0,8%:+100us";
	struct curve curve;

	CHECK(!curve_parse(text, &curve) && curve.count == MAX_CURVE_POINTS);
	CHECK(curve.points[7].added_ns == MAX_LATENCY_NS);
	CHECK(refused("1%:+0,2%:+0,3%:+0,4%:+0,5%:+0,6%:+0,7%:+0,8%:+0,9%:+0", "too many points"));
	CHECK(refused("1%:+100001ns", "adds 100001ns"));
	memset(text, ' ', sizeof(text) - 1);
	CHECK(refused(text, "too long"));
}

static void a_point_that_could_mean_two_things_is_refused(void)
{
	CHECK(refused("50%:220ns", "'50%:220ns' is not"));
	CHECK(refused("0.5:+20ns", "is not"));
	CHECK(refused("50.5%:+20ns", "whole percentage"));
	CHECK(refused("50%:+20", "has no unit"));
	CHECK(refused("50%:+1,5us", "has no unit"));
	CHECK(refused("50%:+20ns 80%:+60ns", "is not"));
	CHECK(refused("50%:+20ns; 80%:+60ns", "is not"));
	CHECK(refused("50%:+20ns,", "'' is not"));
	CHECK(refused("", "'' is not"));
}

static void a_bandwidth_stays_within_the_modules_bounds(void)
{
	uint64_t rate;

	CHECK(!bandwidth_parse("1MB/s", &rate) && rate == MIN_LINK_BYTES_PER_S);
	CHECK(!bandwidth_parse("10TB/s", &rate) && rate == MAX_LINK_BYTES_PER_S);
	CHECK(bandwidth_parse("0", &rate) && strstr(last_error(), "from 1MB/s to 10000GB/s"));
	CHECK(bandwidth_parse("0GB/s", &rate));
	CHECK(bandwidth_parse("999999B/s", &rate));
	CHECK(bandwidth_parse("10001GB/s", &rate));
	CHECK(bandwidth_parse("16Gb/s", &rate) && strstr(last_error(), "bits"));
}

int main(void)
{
	RUN(spacing_case_and_units_make_no_difference);
	RUN(a_curve_may_stay_level_but_not_fall);
	RUN(a_point_may_have_a_second_time_for_writes);
	RUN(loads_rise_from_1_to_100);
	RUN(a_curve_stays_within_the_modules_bounds);
	RUN(a_point_that_could_mean_two_things_is_refused);
	RUN(a_bandwidth_stays_within_the_modules_bounds);
	return finish();
}

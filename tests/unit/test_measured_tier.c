// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
#include "cli/measured_tier.h"

static const struct loaded_latency noisy = {
	.idle_ns = 200.4,
	.peak_bytes_per_s = 20e9,
	.saturated = true,
	.mixed_bytes_per_s = 41e9,
	.steps = { { 5e9, 198 },
		   { 10e9, 220 },
		   { 13e9, 215 },
		   { 16e9, 260 },
		   { 15.9e9, 400 },
		   { 20.5e9, 420 },
		   { 20.6e9, 500 } },
};

static void a_noisy_measurement_gives_a_curve_that_the_module_takes(void)
{
	static const struct curve expected = {
		5,
		{ { 25, 0, 0 }, { 50, 20, 20 }, { 65, 20, 20 }, { 80, 60, 60 }, { 100, 220, 220 } }
	};
	struct tier_file tier = tier_of_measurement(&noisy);

	CHECK(tier.latency_ns == 200 && tier.bytes_per_s == 20000000000);
	CHECK(!memcmp(&tier.curve, &expected, sizeof(expected)));
	CHECK(tier.peaks.count == 1 && tier.peaks.points[0].bytes_per_s == 40000000000);
}

static void a_peak_that_is_only_the_cpus_is_left_out(void)
{
	struct loaded_latency found = noisy;
	struct tier_file tier;

	found.saturated = false;
	tier = tier_of_measurement(&found);
	CHECK(tier.latency_ns == 200 && !tier.bytes_per_s && !tier.curve.count &&
	      !tier.peaks.count);
}

int main(void)
{
	RUN(a_noisy_measurement_gives_a_curve_that_the_module_takes);
	RUN(a_peak_that_is_only_the_cpus_is_left_out);
	return finish();
}

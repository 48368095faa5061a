// SPDX-License-Identifier: MIT
/* From a program's runs on two sockets to its calibration. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "base/units.h"
#include "selftest/sensitivity.h"

#define GAP_NS 50
/* 10 s on the near socket and 12 on the far one. */
#define TRUE_WAITS 4e7

static struct socket_runs runs;

static double noise(double spread)
{
	return spread * (random() + random() + random() - 1.5 * RAND_MAX) / RAND_MAX * 2;
}

static struct timed_run taking(double seconds)
{
	return (struct timed_run){ seconds, seconds, seconds, NAN, NAN, { .peak_bytes = GIB } };
}

/* @spread_s is the standard deviation of one run. */
static void make_runs(enum sensor sensor, double sensed_waits, int rounds, double spread_s)
{
	runs = (struct socket_runs){ sensor,
				     100,
				     { GAP_NS, GAP_NS, GAP_NS },
				     1e10,
				     taking(13),
				     .nr_rounds = rounds,
				     .nr_emulated = rounds };
	runs.sensed.stats.sensed_waits = sensed_waits;
	for (int i = 0; i < rounds; i++) {
		runs.rounds[i][WAY_LOCAL] = taking(10 + noise(spread_s));
		runs.rounds[i][WAY_REMOTE] = taking(12 + noise(spread_s));
		runs.rounds[i][WAY_EMULATED] = taking(11 + noise(spread_s));
		runs.rounds[i][WAY_EMULATED].stats.delay_ns = NS_PER_S;
	}
}

static void count_stalls(double local_s, double remote_s)
{
	for (int i = 0; i < runs.nr_rounds; i++) {
		for (int way = WAY_LOCAL; way <= WAY_REMOTE; way++) {
			runs.rounds[i][way].cycles = 2e9 * runs.rounds[i][way].user_s;
			runs.rounds[i][way].stall_cycles =
				2e9 * (way == WAY_LOCAL ? local_s : remote_s);
		}
	}
}

static bool near(double value, double truth, double share)
{
	return fabs(value / truth - 1) <= share;
}

static bool is_refused(const char *cause)
{
	struct delay_calibration calibration = calibration_of(&runs);

	return !calibration.usable && strstr(calibration.reason.s, cause);
}

static void the_sensed_waits_are_scaled_to_the_true_ones(void)
{
	struct delay_calibration calibration;

	make_runs(SENSOR_PMU, TRUE_WAITS / 2, 3, 0);
	calibration = calibration_of(&runs);
	CHECK(calibration.usable && near(calibration.waits, TRUE_WAITS, 1e-6));
	CHECK(calibration.wait_percent == 200 && !calibration.blind_waits_per_s);
	CHECK(near(slowdown_of(&runs, WAY_REMOTE).middle, 1.2, 1e-6));
	CHECK(near(slowdown_of(&runs, WAY_EMULATED).middle, 1.1, 1e-6));
}

static void what_the_sensor_does_not_see_follows_run_time(void)
{
	for (int sixteenths = 0; sixteenths < 3 * 16; sixteenths++) {
		double sensed = sixteenths * TRUE_WAITS / 16.0;
		struct delay_calibration calibration;

		make_runs(SENSOR_PAGETABLE, sensed, 3, 0);
		calibration = calibration_of(&runs);
		CHECK(near(sensed * calibration.wait_percent / 100 +
				   12.0 * calibration.blind_waits_per_s,
			   TRUE_WAITS, 0.02));
		CHECK(sensed > TRUE_WAITS / 4 ||
		      calibration.blind_waits_per_s >= TRUE_WAITS / 24 - 1);
		CHECK(sensed < TRUE_WAITS || !calibration.blind_waits_per_s);
	}
}

static void huge_pages_in_any_run_leave_all_to_run_time(void)
{
	struct delay_calibration calibration;

	make_runs(SENSOR_PAGETABLE, TRUE_WAITS, 3, 0);
	runs.rounds[1][WAY_EMULATED].stats.samples = 1000;
	runs.rounds[1][WAY_EMULATED].stats.huge_samples = 10;
	CHECK(calibration_of(&runs).wait_percent == 100);
	runs.rounds[1][WAY_EMULATED].stats.huge_samples = 100;
	calibration = calibration_of(&runs);
	CHECK(!calibration.wait_percent &&
	      near(12.0 * calibration.blind_waits_per_s, TRUE_WAITS, 1e-6));
}

static void the_interval_holds_the_truth_95_times_in_100(void)
{
	int held = 0;

	for (int i = 0; i < 2000; i++) {
		struct delay_calibration calibration;

		make_runs(SENSOR_PMU, TRUE_WAITS, 3 + i % 10, 0.05);
		calibration = calibration_of(&runs);
		held += fabs(calibration.waits - TRUE_WAITS) <=
			calibration.error * calibration.waits;
	}
	CHECK(held > 1850 && held < 1940);
}

static void one_run_that_lost_the_cpu_changes_nothing(void)
{
	make_runs(SENSOR_PMU, TRUE_WAITS, 5, 0);
	runs.rounds[2][WAY_LOCAL] = taking(30);
	CHECK(near(calibration_of(&runs).waits, TRUE_WAITS, 1e-6));
}

static void counts_steady_noisy_times_and_yield_to_clear_ones(void)
{
	make_runs(SENSOR_PMU, TRUE_WAITS, 3, 2);
	CHECK(is_refused("noise") && calibration_of(&runs).too_noisy);
	count_stalls(3, 5);
	CHECK(near(calibration_of(&runs).waits, TRUE_WAITS, 0.05));
	CHECK(near(calibration_of(&runs).error, 0.19, 0.1));

	make_runs(SENSOR_PMU, TRUE_WAITS, 5, 0.05);
	count_stalls(3, 3.5);
	CHECK(near(calibration_of(&runs).waits, TRUE_WAITS, 0.05));
}

static void counts_never_lose_their_say_at_once(void)
{
	struct delay_calibration timed;
	double last = 0;

	make_runs(SENSOR_PMU, TRUE_WAITS, 8, 0.3);
	timed = calibration_of(&runs);
	for (int hundredths = 1; hundredths < 600; hundredths++) {
		double waits;

		count_stalls(1, 1 + hundredths / 100.0);
		waits = calibration_of(&runs).waits;
		CHECK(near(waits, timed.waits, timed.error + 1e-9));
		CHECK(!last || near(waits, last, 0.01));
		last = waits;
	}
	count_stalls(1, 2);
	CHECK(calibration_of(&runs).waits < timed.waits * (1 - timed.error / 2));
}

static void page_tables_steady_noisy_times_within_their_interval(void)
{
	double alone = 0, steadied = 0;

	for (int i = 0; i < 500; i++) {
		struct delay_calibration timed, both;

		make_runs(SENSOR_PMU, TRUE_WAITS, 6, 0.35);
		timed = calibration_of(&runs);
		runs.sensor = SENSOR_PAGETABLE;
		both = calibration_of(&runs);
		CHECK(both.usable == timed.usable);
		if (!timed.usable)
			continue;
		alone += fabs(timed.waits - TRUE_WAITS);
		steadied += fabs(both.waits - TRUE_WAITS);
		runs.sensed.stats.sensed_waits = TRUE_WAITS / 2;
		CHECK(near(calibration_of(&runs).waits, timed.waits, timed.error + 1e-9));
	}
	CHECK(steadied > 0.2 * alone && steadied < 0.7 * alone);
}

static void threads_that_spin_for_a_slowed_one_are_not_slowed_again(void)
{
	make_runs(SENSOR_PMU, TRUE_WAITS, 3, 0);
	for (int i = 0; i < runs.nr_rounds; i++)
		runs.rounds[i][WAY_EMULATED].cpu_s = 14;
	CHECK(near(calibration_of(&runs).waits, TRUE_WAITS / 4, 1e-6));
}

static void runs_that_say_nothing_of_latency_give_no_calibration(void)
{
	make_runs(SENSOR_PMU, TRUE_WAITS, 3, 0);
	runs.gap_ns.low = 2;
	CHECK(is_refused("no far socket"));

	make_runs(SENSOR_PMU, TRUE_WAITS, 3, 0);
	runs.sensed.stats.link_bytes = 12 * 7e9;
	CHECK(calibration_of(&runs).usable);
	runs.sensed.stats.link_bytes = 12 * 9e9;
	CHECK(is_refused("out of bandwidth, at 9"));

	make_runs(SENSOR_PMU, TRUE_WAITS, 3, 0);
	runs.local_ns = 400;
	CHECK(is_refused("more than the latency grew"));

	make_runs(SENSOR_PMU, TRUE_WAITS, 3, 0);
	runs.rounds[0][WAY_LOCAL].stats.peak_remote_bytes = GIB / 4;
	CHECK(is_refused("does not fit"));

	make_runs(SENSOR_PMU, TRUE_WAITS, 3, 0);
	for (int i = 0; i < runs.nr_rounds; i++)
		runs.rounds[i][WAY_REMOTE] = taking(10.01);
	CHECK(is_refused("noise") && !calibration_of(&runs).too_noisy);
}

int main(void)
{
	srandom(1);
	RUN(the_sensed_waits_are_scaled_to_the_true_ones);
	RUN(what_the_sensor_does_not_see_follows_run_time);
	RUN(huge_pages_in_any_run_leave_all_to_run_time);
	RUN(the_interval_holds_the_truth_95_times_in_100);
	RUN(one_run_that_lost_the_cpu_changes_nothing);
	RUN(counts_steady_noisy_times_and_yield_to_clear_ones);
	RUN(counts_never_lose_their_say_at_once);
	RUN(page_tables_steady_noisy_times_within_their_interval);
	RUN(threads_that_spin_for_a_slowed_one_are_not_slowed_again);
	RUN(runs_that_say_nothing_of_latency_give_no_calibration);
	return finish();
}

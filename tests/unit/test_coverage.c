// SPDX-License-Identifier: MIT
/* When a run's delay stands for its latency. */
#include <string.h>

#include "check.h"
#include "base/units.h"
#include "job/coverage.h"

static const struct job_stats sound = { .peak_remote_bytes = GIB,
					.link_bytes = GIB,
					.run_ns = 1000,
					.owed_ns = 1000,
					.delay_ns = 1000,
					.samples = 1000 };

static bool says(const struct job_stats *stats, enum sensor sensor, enum calibrated calibrated,
		 const char *cause)
{
	struct line reason = why_not_emulated(stats, sensor, calibrated);

	return cause ? strstr(reason.s, cause) != NULL : !reason.s[0];
}

static void a_calibration_covers_what_the_sensor_cannot_see(void)
{
	struct job_stats huge = sound, uncounted = sound;

	huge.huge_samples = 400;
	CHECK(says(&huge, SENSOR_PAGETABLE, UNCALIBRATED, NULL));
	huge.huge_samples = 500;
	CHECK(says(&huge, SENSOR_PAGETABLE, UNCALIBRATED, "huge pages; calibrate"));
	CHECK(says(&huge, SENSOR_PAGETABLE, CALIBRATED_BY_SENSOR, "calibration again"));
	CHECK(says(&huge, SENSOR_PAGETABLE, CALIBRATED_BY_RUN_TIME, NULL) &&
	      says(&huge, SENSOR_PMU, UNCALIBRATED, NULL));
	uncounted.link_bytes = 0;
	CHECK(says(&uncounted, SENSOR_PMU, UNCALIBRATED, "saw nothing"));
	CHECK(says(&uncounted, SENSOR_PMU, CALIBRATED_BY_SENSOR, NULL));
}

static void a_calibration_is_void_once_its_counters_are_taken(void)
{
	struct job_stats stats = sound;

	stats.fallback_ns = 290;
	CHECK(says(&stats, SENSOR_PMU, CALIBRATED_BY_SENSOR, NULL));
	stats.fallback_ns = 310;
	CHECK(says(&stats, SENSOR_PMU, CALIBRATED_BY_SENSOR, "counters were taken"));
	CHECK(says(&stats, SENSOR_PMU, UNCALIBRATED, NULL));
	stats.huge_samples = 500;
	CHECK(says(&stats, SENSOR_PMU, UNCALIBRATED, "huge pages"));
}

static void no_calibration_makes_up_for_a_delay_that_was_not_paid(void)
{
	struct job_stats stats = sound;

	stats.unpaid_ns = 290;
	CHECK(says(&stats, SENSOR_PMU, CALIBRATED_BY_SENSOR, NULL));
	stats.debt_ns = 110;
	CHECK(says(&stats, SENSOR_PMU, CALIBRATED_BY_SENSOR, "only 60% of the delay"));
	stats.run_ns *= 100;
	CHECK(says(&stats, SENSOR_PMU, CALIBRATED_BY_SENSOR, NULL));
}

static void misses_with_no_stalls_need_a_calibration_unless_their_delay_is_negligible(void)
{
	struct job_stats stats = sound;

	stats.sensed_waits = stats.crowded_waits = 1000;
	CHECK(says(&stats, SENSOR_PMU, UNCALIBRATED, "counts no stalls"));
	CHECK(says(&stats, SENSOR_PMU, CALIBRATED_BY_SENSOR, NULL));
	stats.run_ns *= 100;
	CHECK(says(&stats, SENSOR_PMU, UNCALIBRATED, NULL));
}

int main(void)
{
	RUN(a_calibration_covers_what_the_sensor_cannot_see);
	RUN(a_calibration_is_void_once_its_counters_are_taken);
	RUN(no_calibration_makes_up_for_a_delay_that_was_not_paid);
	RUN(misses_with_no_stalls_need_a_calibration_unless_their_delay_is_negligible);
	return finish();
}

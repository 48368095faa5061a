// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "helper/step_policy.h"

static int check_latency(uint64_t extra_ns, uint64_t wait_percent)
{
	static const struct step_policy terms = { .max_latency_ns = 1000 };
	struct limits limits = NO_LIMITS;

	limits.extra_latency_ns = extra_ns;
	limits.wait_percent = wait_percent;
	return policy_check_limits(&terms, &limits, 1);
}

static void a_clusters_greatest_latency_holds_as_a_calibration_multiplies_it(void)
{
	CHECK(!check_latency(1000, 100) && !check_latency(250, 400));
	CHECK(check_latency(251, 400) && strstr(last_error(), "calibration") &&
	      strstr(last_error(), "at most +250 ns"));
	CHECK(check_latency(1001, 50) && !strstr(last_error(), "calibration"));
}

int main(void)
{
	RUN(a_clusters_greatest_latency_holds_as_a_calibration_multiplies_it);
	return finish();
}

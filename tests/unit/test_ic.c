// SPDX-License-Identifier: MIT
#include <math.h>

#include "check.h"
#include "recorders/ic.h"

#define IDLE 1000

static void it_is_the_time_of_the_work_over_its_idle_time(void)
{
	CHECK(ic_of(IDLE, 3000, 3 * NS_PER_S) == 1);
	CHECK(ic_of(IDLE, 2000, 3 * NS_PER_S) == 1.5);
}

static void too_little_time_or_no_work_gives_none(void)
{
	CHECK(isnan(ic_of(IDLE, 50, IC_MIN_NS - 1)));
	CHECK(isnan(ic_of(IDLE, 0, NS_PER_S)));
}

static void the_mean_is_of_all_the_work_and_not_of_the_windows(void)
{
	struct ic ic;

	ic_init(&ic, IDLE);
	CHECK(ic_advance(&ic, 1000, NS_PER_S) == 1);
	CHECK(ic_advance(&ic, 1250, 2 * NS_PER_S) == 4);
	CHECK(ic_mean(&ic) == 1.6 && ic.low == 1 && ic.high == 4);
}

static void a_window_goes_on_until_it_has_time_and_work(void)
{
	struct ic ic;

	ic_init(&ic, IDLE);
	CHECK(isnan(ic_advance(&ic, 10, 10 * NS_PER_MS)) && isnan(ic.low) && isnan(ic_mean(&ic)));
	CHECK(ic_advance(&ic, 500, NS_PER_S) == 2);
	CHECK(isnan(ic_advance(&ic, 500, 2 * NS_PER_S)));
	CHECK(ic_mean(&ic) == 4);
	CHECK(ic_advance(&ic, 900, 3 * NS_PER_S) == 5);
}

int main(void)
{
	RUN(it_is_the_time_of_the_work_over_its_idle_time);
	RUN(too_little_time_or_no_work_gives_none);
	RUN(the_mean_is_of_all_the_work_and_not_of_the_windows);
	RUN(a_window_goes_on_until_it_has_time_and_work);
	return finish();
}

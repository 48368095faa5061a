// SPDX-License-Identifier: MIT
#include "check.h"
#include "base/units.h"
#include "recorders/profile/growth.h"

static struct growth growth;

static void a_level_stretch_keeps_both_of_its_ends(void)
{
	growth.count = 0;
	for (int second = 1; second <= 200; second++)
		growth_note(&growth, (struct growth_point){ second, second > 100 ? GIB : MIB, 0 });
	CHECK(growth.count == 4);
	CHECK(growth.at[0].time_s == 1 && growth.at[1].time_s == 100);
	CHECK(growth.at[2].time_s == 101 && growth.at[3].time_s == 200);
}

static void slow_growth_is_kept_in_steps_of_a_twentieth(void)
{
	growth.count = 0;
	for (int mib = 1000; mib <= 100000; mib++)
		growth_note(&growth, (struct growth_point){ mib, mib * MIB, mib });
	CHECK(growth.count > 90 && growth.count < 100);
	CHECK(growth.at[growth.count - 1].peak_bytes == 100000 * MIB);
}

static void a_full_table_still_ends_with_the_last_reading(void)
{
	growth.count = MAX_GROWTH_POINTS;
	growth_note(&growth, (struct growth_point){ 7, GIB, 9 });
	CHECK(growth.count == MAX_GROWTH_POINTS && growth.at[growth.count - 1].stall_cycles == 9);
}

int main(void)
{
	RUN(a_level_stretch_keeps_both_of_its_ends);
	RUN(slow_growth_is_kept_in_steps_of_a_twentieth);
	RUN(a_full_table_still_ends_with_the_last_reading);
	return finish();
}

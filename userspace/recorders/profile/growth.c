// SPDX-License-Identifier: MIT
#include "recorders/profile/growth.h"

#include <math.h>

#define LEAST_STEP 1.05

void growth_note(struct growth *growth, struct growth_point point)
{
	bool level = growth->count >= 2 &&
		     point.peak_bytes <= LEAST_STEP * growth->at[growth->count - 2].peak_bytes;

	growth->count += !level && growth->count < MAX_GROWTH_POINTS;
	growth->at[growth->count - 1] = point;
}

void growth_to_json(const struct growth *growth, json_object *array)
{
	for (const struct growth_point *at = growth->at; at < growth->at + growth->count; at++) {
		json_object *point = json_append_object(array);

		json_put_double(point, "time_s", at->time_s);
		json_put_u64(point, "peak_bytes", at->peak_bytes);
		json_put_double(point, "stall_cycles", round(at->stall_cycles));
	}
}

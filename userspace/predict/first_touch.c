// SPDX-License-Identifier: MIT
/*
 * The first pages that a program touches are the local ones. So memory fills the cap in the order
 * in which it came, and whatever ran before the cap was full had no remote memory at all.
 */
#include "predict/first_touch.h"

#include <math.h>
#include <sys/param.h>

#define MAX_OBJECTS 64

/* They come largest first, and the rest count as other memory. */
static size_t count_of(json_object *objects)
{
	return MIN(json_length(objects), MAX_OBJECTS);
}

/* An object may be much larger than the part of it that was ever touched. */
static double resident_bytes(json_object *object)
{
	return json_get_u64(object, "touched_bytes") ?: json_get_u64(object, "peak_bytes");
}

/* Of the objects that were there just before @time_s. */
static double object_bytes_at(json_object *objects, double time_s)
{
	double bytes = 0;

	for (size_t i = 0; i < count_of(objects); i++) {
		json_object *other = json_object_array_get_idx(objects, i);
		double first_s = json_get_double(other, "first_s");
		double span_s =
			json_get_double(other, "lifetime_s") * json_get_u64(other, "allocations");

		if (first_s < time_s && first_s + span_s > time_s)
			bytes += resident_bytes(other);
	}
	return bytes;
}

static double bytes_before(json_object *objects, json_object *object)
{
	return object_bytes_at(objects, json_get_double(object, "first_s"));
}

static double peak_at(json_object *growth, double time_s)
{
	double last_s = 0, last_bytes = 0;

	for (size_t i = 0; i < json_length(growth); i++) {
		json_object *point = json_object_array_get_idx(growth, i);
		double at_s = json_get_amount(point, "time_s");
		double bytes = json_get_amount(point, "peak_bytes");

		if (at_s > time_s)
			return last_bytes +
			       (bytes - last_bytes) * (time_s - last_s) / (at_s - last_s);
		last_s = at_s;
		last_bytes = bytes;
	}
	return last_bytes;
}

/* The mean remote share of memory that grows evenly from @from bytes to @to. */
static double remote_while_growing(double from, double to, double local)
{
	double start = fmax(from, local);

	if (to <= local)
		return 0;
	if (to <= from)
		return 1 - local / to;
	return (to - start - local * log(to / start)) / (to - from);
}

/*
 * Memory in no object, of which there are @most bytes, is local as far as it came before the cap
 * was full. It is taken to be used evenly, as far as it is there when the program stalls.
 */
static double other_remote_share(json_object *growth, json_object *objects, double most,
				 double local_share)
{
	double cap = local_share * peak_at(growth, INFINITY), local = INFINITY;
	double last_peak = 0, last_other = 0, stalls = 0, remote = 0;

	for (size_t i = 0; cap > 0 && i < json_length(growth); i++) {
		json_object *point = json_object_array_get_idx(growth, i);
		double peak = json_get_amount(point, "peak_bytes");
		double other = peak - object_bytes_at(objects, json_get_amount(point, "time_s"));
		/* Events that take turns are estimates, and may fall. */
		double more = fmax(json_get_amount(point, "stall_cycles") - stalls, 0);

		other = fmax(fmin(other, most), last_other);
		if (last_peak <= cap && peak > cap)
			local = fmax(last_other + (other - last_other) * (cap - last_peak) /
							  (peak - last_peak),
				     1);
		remote += more * remote_while_growing(last_other, other, local);
		stalls += more;
		last_peak = peak;
		last_other = other;
	}
	return stalls > 0 ? remote / stalls : 1 - local_share;
}

/* Heat may count hits too. What fits in the cache has no misses, and twice as much has all. */
static double miss_share(json_object *profile, double bytes)
{
	double cache = json_get_amount(json_get(profile, "stalls"), "cache_bytes");

	return fmin(fmax(bytes / cache - 1, 0), 1);
}

double remote_access_share(json_object *profile, double local_share)
{
	json_object *objects = json_get(profile, "objects");
	json_object *growth = json_get(json_get(profile, "stalls"), "growth");
	double in_objects = 0, known = 0, remote = 0, peak, other, other_remote;
	size_t count = count_of(objects);

	for (size_t i = 0; i < count; i++) {
		json_object *object = json_object_array_get_idx(objects, i);

		in_objects =
			fmax(in_objects, bytes_before(objects, object) + resident_bytes(object));
	}
	peak = fmax(peak_at(growth, INFINITY), in_objects);
	for (size_t i = 0; i < count; i++) {
		json_object *object = json_object_array_get_idx(objects, i);
		double share = json_get_amount(object, "access_share");
		double before = bytes_before(objects, object);
		double others = peak_at(growth, json_get_amount(object, "first_s")) - before;

		before += fmin(fmax(others, 0), peak - in_objects);
		known += share;
		remote +=
			share *
			fmax(1 - fmax(local_share * peak - before, 0) / resident_bytes(object), 0);
	}
	other = fmax(1 - known, 0) * miss_share(profile, peak - in_objects);
	other_remote = other_remote_share(growth, objects, peak - in_objects, local_share);
	return known > 0 ? fmin((remote + other * other_remote) / (known + other), 1)
			 : other_remote;
}

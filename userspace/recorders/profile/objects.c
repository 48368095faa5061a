// SPDX-License-Identifier: MIT
/* The allocation sites as JSON. */
#include <math.h>
#include <string.h>

#include "job/frames.h"
#include "recorders/profile/advice.h"
#include "recorders/profile/state.h"

#define LONG_PHASE 0.1
#define MIXED 0.1
#define MIN_SAMPLES 100

static double share_of(const struct scope *scope, size_t site)
{
	return (scope->site_accesses ? scope->site_accesses[site] : 0) / scope->accesses;
}

static const char *tier_of(double remote_share)
{
	if (isnan(remote_share))
		return NULL;
	return remote_share < MIXED ? "local" : remote_share > 1 - MIXED ? "remote" : "both";
}

static void put_site(const struct profile *profile, size_t index, json_object *object)
{
	const struct site *site = &profile->sites.at[index];
	double remote_share = site->remote_bytes / (site->local_bytes + site->remote_bytes);
	json_object *frame = stack_own_frame(site->stack);

	json_put_text(object, "site", frame_name(frame).s);
	json_copy(object, frame, "function");
	json_copy(object, frame, "file");
	json_copy(object, frame, "line");
	json_put_u64(object, "allocations", site->allocations);
	json_put_u64(object, "size_bytes", site->largest_bytes);
	json_put_u64(object, "peak_bytes", site->peak_bytes);
	json_put_u64(object, "touched_bytes", site->peak_bytes * site->touched_share);
	json_put_double(object, "first_s", (double)(site->first_ns - profile->start_ns) / 1e9);
	json_put_double(object, "last_s", (double)(site->last_ns - profile->start_ns) / 1e9);
	json_put_double(object, "lifetime_s", site->lifetimes_ns / 1e9 / site->allocations);
	json_put_text(object, "tier", tier_of(remote_share));
	json_put_double(object, "remote_share", remote_share);
	json_put_double(object, "local_bytes",
			round(site->peak_bytes * site->local_bytes / site->seen_bytes));
	json_put_double(object, "remote_bytes",
			round(site->peak_bytes * site->remote_bytes / site->seen_bytes));
	json_put_double(object, "access_share", share_of(&profile->whole, index));
	json_put_double(object, "remote_accesses",
			profile->whole.accesses ? round(site->remote_accesses) : NAN);
	json_object_object_add(object, "stack", json_object_get(site->stack));
}

static int largest_first(const void *a, const void *b)
{
	uint64_t x = json_get_u64(*(json_object *const *)a, "peak_bytes");
	uint64_t y = json_get_u64(*(json_object *const *)b, "peak_bytes");

	return (x < y) - (x > y);
}

static int hottest_first(const void *a, const void *b)
{
	double x = json_get_double(*(json_object *const *)a, "access_share");
	double y = json_get_double(*(json_object *const *)b, "access_share");

	return (x < y) - (x > y);
}

/* Where a site has its greatest share of the accesses: in a long phase, or with NULL, overall. */
static const struct phase *hottest_phase(const struct profile *profile, size_t site, double wall_ns)
{
	const struct phase *best = NULL, *end = profile->phases.at + profile->phases.count;

	for (const struct phase *at = profile->phases.at; at < end; at++)
		if (at->scope.samples >= MIN_SAMPLES && at->wall_ns >= LONG_PHASE * wall_ns &&
		    share_of(&at->scope, site) >
			    share_of(best ? &best->scope : &profile->whole, site))
			best = at;
	return best;
}

static void put_other_memory(const struct profile *profile, json_object *result)
{
	json_object *other = json_put_object(result, "other_memory");
	double share = 1, remote = profile->whole.remote_accesses;

	json_for_each(object, json_get(result, "objects")) {
		share -= json_get_amount(object, "access_share");
		remote -= json_get_amount(object, "remote_accesses");
	}
	json_put_double(other, "access_share", profile->whole.accesses ? fmax(share, 0) : NAN);
	json_put_double(other, "remote_accesses",
			profile->whole.accesses ? fmax(round(remote), 0) : NAN);
}

static void warn_if_stripped(json_object *objects, json_object *warnings)
{
	for (size_t i = 0; i < json_object_array_length(objects); i++) {
		json_object *frame =
			stack_own_frame(json_get(json_object_array_get_idx(objects, i), "stack"));

		if (frame && !json_get(frame, "file")) {
			add_warning(
				warnings,
				"%s is stripped or has no debug information, so its objects have no file and line; build it with -g",
				printable(basename(json_get_text(frame, "module"))).s);
			return;
		}
	}
}

void objects_to_json(const struct profile *profile, const struct run *run, json_object *result)
{
	json_object *objects = json_put_array(result, "objects");

	for (size_t i = 0; i < MAILBOX_SITES; i++) {
		const struct phase *phase;
		json_object *object;

		if (!profile->sites.at[i].stack)
			continue;
		object = json_append_object(objects);
		phase = hottest_phase(profile, i, run->wall_ns);
		put_site(profile, i, object);
		json_put_text(object, "phase", phase ? phase->tag : NULL);
	}
	json_object_array_sort(objects, largest_first);
	put_other_memory(profile, result);
	json_put_array(result, "advice");
	json_put_null(result, "advice_note");
	if (profile->whole.samples >= MIN_SAMPLES)
		advise(result);
	warn_if_stripped(objects, json_get(result, "warnings"));
}

void put_object_shares(const struct profile *profile, const struct scope *scope, json_object *phase)
{
	json_object *objects = json_put_array(phase, "objects");

	for (size_t i = 0; i < MAILBOX_SITES; i++) {
		json_object *object;

		if (!profile->sites.at[i].stack || !(share_of(scope, i) > 0))
			continue;
		object = json_append_object(objects);
		json_put_text(object, "site",
			      frame_name(stack_own_frame(profile->sites.at[i].stack)).s);
		json_put_double(object, "access_share", share_of(scope, i));
	}
	json_object_array_sort(objects, hottest_first);
}

// SPDX-License-Identifier: MIT
#include "predict/outlook.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "config/tier_file.h"
#include "predict/first_touch.h"
#include "predict/observe.h"

static const double local_shares[] = { 0, 0.25, 0.5, 0.75 };
/* From a far socket to a switched pool. */
static const double latency_factors[] = { 2, 3, 4, 6 };

static int check_figure(json_object *stalls, const char *key)
{
	const char *reason = json_get_text(json_get(stalls, "reasons"), key);
	double value = json_get_double(stalls, key);

	if (value >= 0 && value < 1e20 &&
	    !json_object_is_type(json_get(stalls, key), json_type_string))
		return 0;
	return *reason ? fail("%s", reason)
		       : fail("stalls.%s is damaged; give the file as it was written", key);
}

/* The profile may have had remote memory, and a delay, which neither stalls nor counts. */
static int observe_profile(json_object *profile, struct observation *seen)
{
	static const char *const needed[] = {
		"cycles", "load_stall_cycles", "store_stall_cycles", "user_s",
		"cpu_s",  "local_latency_ns",  "mean_latency_ns"
	};
	json_object *stalls = json_get(profile, "stalls");
	const char *left_out =
		json_get_text(json_get(json_get(profile, "profile"), "left_out"), "stalls");
	double spun_s =
		(json_get_amount(profile, "delay_ns") + json_get_amount(profile, "link_wait_ns")) /
		1e9;
	/* The kernel books the sensor's interrupts as the program's user time. */
	double sensing_s = json_get_amount(profile, "overhead_ns") / 1e9;
	double user_s = json_get_double(stalls, "user_s");
	double whole_s = fmax(json_get_double(stalls, "cpu_s"), json_get_double(profile, "wall_s"));

	if (!stalls)
		return *left_out
			       ? fail("%s", left_out)
			       : fail("it has no stalls; make a profile with the default --modes, on a CPU with counters");
	if (strcmp(json_get_text(json_get(profile, "settings"), "mode"), "paged") == 0)
		return fail("a paged job's time goes to its faults; profile it in direct mode");
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (check_figure(stalls, needed[i]))
			return -1;
	sensing_s = fmin(sensing_s, user_s / 2);
	*seen = (struct observation){
		.roles = PMU_ROLE(CYCLES) | PMU_ROLE(L1_STALL) | PMU_ROLE(STORE_STALL) |
			 (json_get(stalls, "lines") ? PMU_ROLE(LINES) : 0),
		.events = { [PMU_CYCLES] = json_get_double(stalls, "cycles"),
			    [PMU_L1_STALL] = json_get_double(stalls, "load_stall_cycles"),
			    [PMU_STORE_STALL] = json_get_double(stalls, "store_stall_cycles"),
			    [PMU_LINES] = json_get_amount(stalls, "lines") },
		.cycles_s = user_s - sensing_s,
		.whole_s = fmax(whole_s - spun_s, user_s) - sensing_s,
		.wall_s = json_get_double(profile, "wall_s") * (1 - (spun_s + sensing_s) / whole_s),
		.latency_ns = json_get_double(stalls, "mean_latency_ns"),
	};
	if (!(seen->wall_s > 0))
		return fail("its run did not finish, or wall_s is damaged; make the profile again");
	if (!(seen->cycles_s > 0 && seen->events[PMU_CYCLES] > 0))
		return fail(
			"the program ended before anything was counted; give it a longer input");
	if (seen->latency_ns < 1 || json_get_double(stalls, "local_latency_ns") < 1 ||
	    seen->latency_ns > MAX_LATENCY_NS)
		return fail("its latencies are damaged; give the file as it was written");
	return 0;
}

static int find_constants(const char *name, struct cpu_file *cpu)
{
	if (!*name)
		return fail(
			"no CPU file fits its CPU; name one with 'tieremu predict --cpu NAME DIR'");
	return load_constants(name, cpu);
}

static void add_points(json_object *profile, const struct cpu_file *cpu,
		       const struct observation *seen, struct memory pool, json_object *points)
{
	pool.other_ns = json_get_double(json_get(profile, "stalls"), "local_latency_ns");
	for (size_t i = 0; i < ARRAY_SIZE(local_shares); i++) {
		json_object *point = json_append_object(points);
		struct prediction prediction;

		pool.share = remote_access_share(profile, local_shares[i]);
		prediction = predict_against(&cpu->constants, seen, &pool, pool.other_ns);
		json_put_double(point, "local_share", local_shares[i]);
		json_put_u64(point, "latency_ns", lround(pool.latency_ns));
		json_put_double(point, "remote_access_share", pool.share);
		prediction_to_json(&prediction, point);
	}
}

void outlook_to_json(json_object *profile, const struct memory *pool, const char *cpu_name,
		     json_object *object)
{
	json_object *stalls = json_get(profile, "stalls"), *points;
	double local_ns = json_get_double(stalls, "local_latency_ns");
	struct observation seen;
	struct cpu_file cpu = { 0 };
	bool failed = observe_profile(profile, &seen) ||
		      find_constants(cpu_name ?: json_get_text(stalls, "cpu"), &cpu) ||
		      (pool && check_writes(&cpu.constants, &seen, pool));

	json_put_text(object, "basis", "modelled");
	json_put_text(object, "reason", failed ? last_error() : NULL);
	json_put_text(object, "caveat", cpu.constants.caveat[0] ? cpu.constants.caveat : NULL);
	json_put_double(object, "local_latency_ns", local_ns);
	points = json_put_array(object, "points");
	if (!failed && pool)
		add_points(profile, &cpu, &seen, *pool, points);
	for (size_t i = 0; !failed && !pool && i < ARRAY_SIZE(latency_factors); i++)
		add_points(profile, &cpu, &seen,
			   (struct memory){ .latency_ns = fmin(latency_factors[i] * local_ns,
							       MAX_LATENCY_NS) },
			   points);
}

void print_outlook(FILE *stream, json_object *outlook)
{
	json_object *points = json_get(outlook, "points");
	size_t count = json_length(points);

	if (!count)
		return;
	fprintf(stream, "  predicted time over that with all memory local, at %s:\n  %9s",
		time_text(json_get_double(outlook, "local_latency_ns")).s, "pool");
	for (size_t i = 0; i < ARRAY_SIZE(local_shares); i++)
		fprintf(stream, "  %*s", 21, path("%.0f%% local", 100 * local_shares[i]).s);
	for (size_t i = 0; i < count; i++) {
		json_object *point = json_object_array_get_idx(points, i);

		if (i % ARRAY_SIZE(local_shares) == 0)
			fprintf(stream, "\n  %9s",
				time_text(json_get_double(point, "latency_ns")).s);
		fprintf(stream, "  %21s", ratio_text(point).s);
	}
	fputc('\n', stream);
	if (json_get(outlook, "caveat"))
		fprintf(stream, "  caveat: %s\n", json_get_text(outlook, "caveat"));
}

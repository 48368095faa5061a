// SPDX-License-Identifier: MIT
/* What a profile adds to run.json. */
#include <math.h>

#include "predict/observe.h"
#include "predict/outlook.h"
#include "recorders/interference.h"
#include "recorders/profile/state.h"

/* With fewer, the curve is noise. */
#define MIN_CURVE_SAMPLES 200
/*
 * A round of the module's sensor takes about half of this, and stands for a time ten times as long.
 */
#define SHARP_PHASE_NS (20 * NS_PER_MS)
#define MIN_MOMENTS 5
#define NOTABLE 0.1

static void put_or_say(json_object *object, const char *key, double value, const char *reason)
{
	json_put_double(object, key, value);
	if (!isfinite(value))
		json_put_text(json_get(object, "reasons"), key, reason);
}

/* NULL, after putting a null, if the part was not asked for or could not be had. */
static json_object *put_part(const struct profile *profile, enum part part, json_object *object)
{
	if (profile->parts & 1U << part && !profile->left_out[part].s[0])
		return json_put_object(object, part_names[part]);
	json_put_null(object, part_names[part]);
	return NULL;
}

static struct traffic traffic_of(const struct profile *profile, const struct scope *scope)
{
	struct traffic traffic = { NAN, NAN, NAN, .bytes_reason = "nothing was counted in it" };

	if (scope->counts)
		traffic = counts_traffic(scope->counts);
	traffic.flops_reason = traffic.flops_reason ?: traffic.bytes_reason;
	if (profile->traffic_from != FROM_MODULE)
		return traffic;
	traffic.bytes_reason = "the module's sensor saw no access past the cache";
	traffic.caveat = NULL;
	if (profile->whole.local_read_bytes + profile->whole.remote_read_bytes > 0) {
		traffic.local_bytes = scope->local_read_bytes;
		traffic.remote_bytes = scope->remote_read_bytes;
	}
	return traffic;
}

static void put_bandwidths(const struct profile *profile, json_object *object)
{
	const char *reason =
		profile->no_bandwidth.s[0] ? profile->no_bandwidth.s : "it is measured last";
	double local = profile->bandwidths.local_bytes_per_s;
	double remote = profile->bandwidths.remote_bytes_per_s;

	put_or_say(object, "remote_bandwidth_ratio", remote / (local + remote), reason);
	put_or_say(object, "local_bandwidth_bytes_per_s", round(local), reason);
	put_or_say(object, "remote_bandwidth_bytes_per_s", round(remote), reason);
}

static void put_traffic(const struct profile *profile, const struct scope *scope,
			json_object *object)
{
	struct traffic traffic = traffic_of(profile, scope);
	const char *no_ratio = traffic.bytes_reason ?: "no byte came from memory";
	double bytes = traffic.local_bytes + traffic.remote_bytes;
	const struct held *peak = &scope->peak;
	bool by_perf = profile->traffic_from == FROM_PERF;

	json_put_text(object, "source", by_perf ? "perf_event" : "module");
	json_put_text(object, "basis",
		      by_perf && !traffic.scaled && scope == &profile->whole ? "counted"
									     : "estimated");
	json_put_text(object, "caveat", traffic.caveat);
	json_put_object(object, "reasons");
	put_or_say(object, "local_bytes", round(traffic.local_bytes), traffic.bytes_reason);
	put_or_say(object, "remote_bytes", round(traffic.remote_bytes), traffic.bytes_reason);
	put_or_say(object, "flops", round(traffic.flops), traffic.flops_reason);
	put_or_say(object, "flops_per_byte", traffic.flops / bytes,
		   isnan(traffic.flops) ? traffic.flops_reason : no_ratio);
	put_or_say(object, "remote_access_ratio", traffic.remote_bytes / bytes, no_ratio);
	put_or_say(object, "remote_capacity_ratio",
		   (double)peak->remote_bytes / (peak->local_bytes + peak->remote_bytes),
		   "no memory was seen");
	put_bandwidths(profile, object);
}

static void put_curve(const struct scope *scope, json_object *object)
{
	double curve[CURVE_POINTS];
	json_object *points;

	if (!scope->bins.most || scope->samples < MIN_CURVE_SAMPLES) {
		put_or_say(object, "curve", NAN,
			   scope->samples < MIN_CURVE_SAMPLES ? "too few samples; run for longer"
							      : "only the first phases get one");
		return;
	}
	bins_curve(&scope->bins, scope->peak.bytes, curve);
	points = json_put_array(object, "curve");
	for (int i = 0; i < CURVE_POINTS; i++)
		json_object_array_add(points,
				      json_object_new_double_s(curve[i], path("%.3f", curve[i]).s));
}

static void put_heat(const struct profile *profile, const struct scope *scope, json_object *object)
{
	const char *none = "no sample fell in it";
	double known = scope->samples ? 1 : NAN;

	json_put_text(object, "source", profile->heat_from == FROM_PERF ? "perf_event" : "module");
	json_put_text(object, "basis", "estimated");
	json_put_object(object, "reasons");
	json_put_u64(object, "samples", scope->samples);
	put_or_say(object, "accesses", known * round(scope->accesses), none);
	put_or_say(object, "remote_accesses", known * round(scope->remote_accesses), none);
	put_curve(scope, object);
}

static void put_parts(const struct profile *profile, const struct scope *scope, json_object *object)
{
	json_object *part;

	if ((part = put_part(profile, PART_TRAFFIC, object)))
		put_traffic(profile, scope, part);
	if ((part = put_part(profile, PART_HEAT, object)))
		put_heat(profile, scope, part);
	if ((part = put_part(profile, PART_STALLS, object)) && scope->counts)
		counts_stalls_to_json(scope->counts, part);
	if ((part = put_part(profile, PART_PREFETCH, object)) && scope->counts)
		counts_prefetch_to_json(scope->counts, part);
	if ((part = put_part(profile, PART_CAMAT, object)) && scope->counts)
		counts_camat_to_json(scope->counts, part);
}

static bool is_blurred(const struct profile *profile, const struct phase *phase)
{
	if (profile->heat_from == FROM_MODULE &&
	    (phase->thread_ns < phase->calls * SHARP_PHASE_NS ||
	     phase->scope.moments < MIN_MOMENTS))
		return true;
	return phase->mixed_ns > phase->wall_ns / 4;
}

static void put_phase(const struct profile *profile, const struct run *run,
		      const struct phase *phase, json_object *object)
{
	json_put_text(object, "tag", phase->tag);
	json_put_double(object, "wall_s", phase->wall_ns / 1e9);
	json_put_double(object, "thread_s", phase->thread_ns / 1e9);
	json_put_u64(object, "calls", phase->calls);
	json_put_bool(object, "blurred", is_blurred(profile, phase));
	json_put_u64(object, "peak_bytes", phase->scope.peak.bytes);
	json_put_u64(object, "peak_local_bytes", phase->scope.peak.local_bytes);
	json_put_u64(object, "peak_remote_bytes", phase->scope.peak.remote_bytes);
	json_put_double(object, "ic",
			interference_ic_of(run, phase->scope.probe_bytes, phase->scope.probe_ns));
	put_parts(profile, &phase->scope, object);
	put_object_shares(profile, &phase->scope, object);
}

static void put_method(const struct profile *profile, json_object *object)
{
	json_object *modes = json_put_array(object, "modes");
	json_object *left_out = json_put_object(object, "left_out");
	json_object *passes = json_put_array(object, "passes");

	for (int part = 0; part < NR_PARTS; part++) {
		if (profile->parts & 1U << part)
			json_object_array_add(modes, json_object_new_string(part_names[part]));
		if (profile->left_out[part].s[0])
			json_put_text(left_out, part_names[part], profile->left_out[part].s);
	}
	for (int i = 0; i < profile->plan.nr_passes; i++) {
		json_object *pass = json_append_object(passes);

		json_put_text(pass, "purpose", profile->plan.passes[i].purpose);
		json_put_bool(pass, "finished", i < profile->passes_done);
	}
}

/* What turns the whole run's stalls into time. */
static void put_stall_times(const struct profile *profile, const struct run *run,
			    json_object *stalls)
{
	const char *reason =
		profile->no_latency.s[0] ? profile->no_latency.s : "it is measured last";
	struct traffic traffic = counts_traffic(profile->whole.counts);
	double remote =
		fmax(traffic.remote_bytes / (traffic.local_bytes + traffic.remote_bytes), 0);
	struct cpu_file cpu;

	json_put_double(stalls, "user_s", run->user_ns / 1e9);
	json_put_double(stalls, "cpu_s", run->cpu_ns / 1e9);
	put_or_say(stalls, "local_latency_ns", round(profile->local_ns), reason);
	put_or_say(stalls, "mean_latency_ns",
		   round(remote * profile->remote_ns + (1 - remote) * profile->local_ns), reason);
	json_put_text(stalls, "cpu",
		      cpu_file_find(FOR_SENSOR, &cpu) ? NULL : cpu_name_of(cpu.file.s).s);
	json_put_u64(stalls, "cache_bytes",
		     last_level_cache_bytes(idset_next(&run->tiers.local_cpus, -1)));
	growth_to_json(&profile->growth, json_put_array(stalls, "growth"));
}

static void put_prediction(const struct profile *profile, const struct run *run,
			   json_object *result)
{
	if (!json_get(result, "stalls")) {
		json_put_null(result, "prediction");
		return;
	}
	put_stall_times(profile, run, json_get(result, "stalls"));
	outlook_to_json(result, NULL, NULL, json_put_object(result, "prediction"));
}

static void doubt(const struct profile *profile, json_object *warnings)
{
	const struct scope *whole = &profile->whole;

	json_for_each(text, profile->warnings)
		json_object_array_add(warnings, json_object_get(text));
	if (profile->passes_done < profile->plan.nr_passes)
		add_warning(warnings,
			    "only %d of the %d runs ended well, so some figures are missing",
			    profile->passes_done, profile->plan.nr_passes);
	phases_warn(&profile->phases, warnings);
	if (profile->unsound_rounds)
		add_warning(
			warnings,
			"some of the module's samples made no sense, and were left out; load the tieremu.ko that came with this command");
	if (profile->huge_probes > NOTABLE * profile->probes)
		add_warning(
			warnings,
			"%.0f%% of the memory was in huge pages, where the sensor sees no access; use 'profile --thp never'",
			100.0 * profile->huge_probes / profile->probes);
	if (whole->saturated_accesses > whole->accesses / 2)
		add_warning(
			warnings,
			"most accesses were to pages that are touched more often than the sensor can tell, so the hottest are undercounted");
}

void profile_to_json(const struct profile *profile, const struct run *run, json_object *result)
{
	json_object *phases;

	put_method(profile, json_put_object(result, "profile"));
	put_parts(profile, &profile->whole, result);
	objects_to_json(profile, run, result);
	put_prediction(profile, run, result);
	phases = json_put_array(result, "phases");
	for (int i = 0; i < profile->phases.count; i++)
		put_phase(profile, run, &profile->phases.at[i], json_append_object(phases));
	doubt(profile, json_get(result, "warnings"));
}

// SPDX-License-Identifier: MIT
#include "selftest/program_report.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "job/coverage.h"

void timed_run_to_json(const char *way, const struct timed_run *run, json_object *object)
{
	json_put_text(object, "way", way);
	json_put_double(object, "wall_s", run->wall_s);
	json_put_double(object, "cpu_s", run->cpu_s);
	json_put_double(object, "user_s", run->user_s);
	job_stats_to_json(&run->stats, json_put_object(object, "stats"));
}

static void put_slowdown(const struct socket_runs *runs, enum way way, json_object *object)
{
	struct interval ratio = slowdown_of(runs, way);

	json_put_double(object, "time_ratio", ratio.middle);
	json_put_double(object, "low", ratio.low);
	json_put_double(object, "high", ratio.high);
}

void socket_runs_to_json(const struct socket_runs *runs, json_object *object)
{
	struct delay_calibration calibration = calibration_of(runs);
	json_object *tiers = json_put_object(object, "tiers");
	struct line doubt = why_not_emulated(&runs->sensed.stats, runs->sensor, UNCALIBRATED);

	json_put_double(tiers, "local_latency_ns", runs->local_ns);
	json_put_double(tiers, "gap_ns", runs->gap_ns.middle);
	json_put_double(tiers, "gap_low_ns", runs->gap_ns.low);
	json_put_double(tiers, "gap_high_ns", runs->gap_ns.high);
	json_put_double(tiers, "remote_bytes_per_s", round(runs->peak_bytes_per_s));
	json_put_u64(object, "rounds", runs->nr_rounds);
	put_slowdown(runs, WAY_REMOTE, json_put_object(object, "real"));
	if (sockets_differ(runs))
		put_slowdown(runs, WAY_EMULATED, json_put_object(object, "emulated"));
	else
		json_put_null(object, "emulated");
	json_put_bool(object, "sensor_covers", !doubt.s[0]);
	delay_calibration_to_json(&calibration, json_put_object(object, "calibration"));
}

static double change(json_object *ratio, const char *key)
{
	return 100 * (json_get_double(ratio, key) - 1);
}

static void print_slowdown(FILE *stream, const char *what, json_object *ratio)
{
	if (ratio)
		fprintf(stream, "  %-24s %+7.1f%%  (%+.1f to %+.1f%%)\n", what,
			change(ratio, "time_ratio"), change(ratio, "low"), change(ratio, "high"));
}

void print_socket_runs(FILE *stream, json_object *result, const char *out)
{
	json_object *calibration = json_get(result, "calibration"),
		    *tiers = json_get(result, "tiers");
	double gap_ns = json_get_double(tiers, "gap_ns");

	if (json_get(result, "note"))
		fprintf(stream, "tieremu: %s\n", json_get_text(result, "note"));
	fprintf(stream,
		"tieremu: the slowdown from %s a load to %s, over %" PRIu64
		" rounds, with 95%% intervals:\n",
		time_text(json_get_double(tiers, "local_latency_ns")).s,
		time_text(json_get_double(tiers, "local_latency_ns") + gap_ns).s,
		json_get_u64(result, "rounds"));
	print_slowdown(stream, "really remote", json_get(result, "real"));
	print_slowdown(stream, path("emulated by %s", json_get_text(result, "sensor")).s,
		       json_get(result, "emulated"));
	if (!json_object_get_boolean(json_get(result, "sensor_covers")))
		fputs("  The sensor does not cover this program, so its runs need a calibration.\n",
		      stream);
	if (json_get(calibration, "reason"))
		fprintf(stream, "  No calibration: %s.\n", json_get_text(calibration, "reason"));
	else
		fprintf(stream,
			"  Each further 100 ns adds %s of CPU time, give or take %.0f%%. %s\n",
			time_text(100 * json_get_double(calibration, "waits")).s,
			100 * json_get_double(calibration, "error"),
			out ? "'run --calibration' uses that." : "Add --out to keep that.");
	if (out)
		fprintf(stream, "  The result is in %s, and names no program, user or host.\n",
			printable(out).s);
}

// SPDX-License-Identifier: MIT
/* A run as JSON, and as the summary. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "job/coverage.h"
#include "job/link_verdict.h"
#include "job/program.h"
#include "job/recorder.h"
#include "job/run.h"
#include "job/saved_selftest.h"
#include "machine/machine.h"
#include "result/heading.h"

/* These hand the work to a daemon. */
static const char *const launchers[] = {
	"docker", "podman", "srun", "sbatch", "systemd-run", "ssh"
};

static void put_pool(const struct pool_settings *pool, json_object *object)
{
	json_put_u64_if(object, "size_bytes", pool->bytes != NO_LIMIT, pool->bytes);
	json_put_u64(object, "page_cluster", pool->page_cluster);
	json_put_u64(object, "swappiness", pool->swappiness);
}

static void put_settings(const struct run *run, json_object *settings)
{
	const struct job_request *request = &run->request;

	limits_to_json(&request->limits, settings);
	placement_to_json(&run->placement, settings);
	json_put_text(settings, "thp", thp_setting(run->small_pages).s);
	json_put_text(settings, "tier", run->tier);
	json_put_text(settings, "calibration", run->calibration_folder);
	link_model_to_json(&run->link_model, json_put_object(settings, "modelled_link"));
	if (request->limits.paged)
		put_pool(&run->pool, json_put_object(settings, "pool"));
	else
		json_put_null(settings, "pool");
	json_put_text(settings, "cap_by", request->by_waste ? "waste" : "cgroup");
	json_put_idset(settings, "cpus", &request->cpus);
	json_put_idset(settings, "injector_cpus", &request->injector_cpus);
	json_put_double(settings, "interval_s", request->interval_ns / 1e9);
	for_each_recording(at, run)
		if (at->recorder->settings_to_json)
			at->recorder->settings_to_json(run, settings);
}

static void doubt_link(const struct run *run, json_object *result)
{
	struct path cause =
		why_link_not_emulated(&run->link_model, &run->view.stats, run->wall_ns / 1e9);

	if (!cause.s[0] || run->limits_changed)
		return;
	add_warning(json_get(result, "warnings"), "%s", cause.s);
	json_put_bool(result, "percentiles_emulated", false);
	json_put_text(json_get(result, "reasons"), "percentiles_emulated", cause.s);
	json_put_bool(result, "latency_emulated", false);
	json_put_text(json_get(result, "reasons"), "latency_emulated", cause.s);
}

static void add_run_warnings(const struct run *run, json_object *warnings)
{
	const struct job_outcome *outcome = &run->outcome;
	uint64_t footprint = run->request.limits.footprint_bytes;
	uint64_t peak = footprint_of(&run->request.limits, &run->view.stats);

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		if (strcmp(basename(run->command[0]), launchers[i]) == 0)
			add_warning(
				warnings,
				"what %s starts through a daemon is outside the job; limit that with 'tieremu attach --cgroup'",
				launchers[i]);
	/* A launcher's ranks may have been given their mean. */
	if (footprint && !run->request.attaches && run->rank.count < 2 &&
	    fabs((double)peak - footprint) > 0.1 * footprint + CAP_SLACK_BYTES)
		add_warning(warnings,
			    "the footprint was %s, not %s; '--footprint measure' finds it",
			    size_text(peak).s, size_text(footprint).s);
	if (outcome->survivors)
		add_warning(warnings, "%d processes outlived the program, and %s",
			    outcome->survivors,
			    run->step.name[0] ? "were killed" : "now run on outside the job");
	if (outcome->waste_oom_bytes)
		add_warning(warnings, "waste gave back %s to avert an OOM kill",
			    size_text(outcome->waste_oom_bytes).s);
	placement_warn(run, warnings);
	if (run->limits_changed)
		add_warning(
			warnings,
			"the limits or the link were changed during the run; the settings are those at its start");
	if (run->target_ended)
		add_warning(warnings, "what was attached has ended, and the record with it");
	if (run->job_lost)
		add_warning(warnings, "the job was removed during the run; the figures end there");
}

/* The share of the run's time that so much of its threads' time comes to. */
static double share_of_run(const struct run *run, double thread_ns)
{
	const struct job_stats *stats = &run->view.stats;

	return thread_ns / fmax(run->wall_ns, stats->run_ns + stats->delay_ns + stats->overhead_ns +
						      stats->link_wait_ns);
}

static void put_calibration(const struct run *run, json_object *result)
{
	const struct job_stats *stats = &run->view.stats;
	json_object *object;

	if (!run->calibration.usable) {
		json_put_null(result, "calibration");
		if (run->calibration_folder)
			add_warning(json_get(result, "warnings"), "the run is not calibrated: %s",
				    run->calibration.reason.s);
		return;
	}
	object = json_put_object(result, "calibration");
	json_put_double(object, "error", run->calibration.error);
	json_put_double(object, "time_error",
			run->calibration.error *
				share_of_run(run, fmax(paid_share(stats), 0) * stats->owed_ns));
	json_put_u64(object, "sensed_waits", stats->sensed_waits);
}

json_object *run_to_json(const struct run *run)
{
	json_object *result =
		result_heading(run->request.name, run->command, run->started_at, run->finished);

	put_settings(run, json_put_object(result, "settings"));
	rank_to_json(&run->rank, result);
	if (run->request.attaches)
		json_put_bool(result, "attached", true);
	machine_to_json(&run->tiers, json_put_object(result, "machine"));
	saved_error_to_json(json_get(result, "machine"), run->view.sensor,
			    json_put_object(result, "emulator_error"));
	if (!run->finished)
		return result;

	json_put_u64_if(result, "exit_status", !run->request.attaches, run->exit_status);
	json_put_double(result, "wall_s", run->wall_ns / 1e9);
	if (run->placement.nr_rules) {
		json_put_double(result, "place_lookup_s",
				(run->placement.lookup_ns - run->placement.frozen_ns) / 1e9);
		json_put_double(result, "place_frozen_s", run->placement.frozen_ns / 1e9);
	}
	job_to_json(&run->view, result);
	json_put_double(result, "excess_share", share_of_run(run, excess_ns(&run->view.stats)));
	put_calibration(run, result);
	paging_to_json(&run->paging, &run->view, result);
	doubt_link(run, result);
	add_run_warnings(run, json_get(result, "warnings"));
	for_each_recording(at, run)
		if (at->recorder->to_json)
			at->recorder->to_json(run, at->state, result);
	return result;
}

static struct path error_text(json_object *error)
{
	if (json_get(error, "reason"))
		return path("unknown: %s", json_get_text(error, "reason"));
	return path("%.1f%% on a remote chase, and %.1f%% at worst, by the self-test of %s",
		    json_get_double(error, "mean_error_percent"),
		    json_get_double(error, "worst_error_percent"), json_get_text(error, "date"));
}

void print_summary(const struct run *run, json_object *result)
{
	const struct job_stats *stats = &run->view.stats;

	if (run->as_json) {
		json_write(STDERR_FILENO, result);
		return;
	}
	print_coverage(stderr, &run->view);
	if (machine_is_emulated())
		fputs("tieremu: " EMULATED_NOTE "\n", stderr);
	fprintf(stderr, "tieremu: %s %s %s, on CPUs %s\n", printable(basename(run->command[0])).s,
		run->request.attaches ? "was attached for"
				      : path("ended with status %d after", run->exit_status).s,
		time_text(run->wall_ns).s, idset_text(&run->request.cpus).s);
	print_job(stderr, &run->view);
	if (strcmp(thp_setting(run->small_pages).s, thp_setting(false).s) != 0)
		print_row(stderr, "huge pages", "",
			  "off for this program; give a run to compare with it '--thp never'");
	print_paging(stderr, &run->paging, &run->view, run->wall_ns);
	if (run->link_model.bytes_per_s != NO_LIMIT)
		print_row(stderr, "modelled link", rate_text(run->link_model.bytes_per_s).s,
			  path("%s taken on average, and %s spent waiting for it",
			       rate_text(1e9 * stats->link_bytes / run->wall_ns).s,
			       time_text(stats->link_wait_ns + stats->queue_ns).s)
				  .s);
	if (run->link_model.peaks.count && !mix_is_unknown(stats))
		print_row(stderr, "writes to it", "",
			  path("%s on average",
			       rate_text(1e9 * link_written_bytes(stats) / run->wall_ns).s)
				  .s);
	if (run->calibration.usable)
		print_row(stderr, "calibration", "",
			  path("by its own runs on both sockets; this time may be off by %.0f%%",
			       100 * json_get_double(json_get(result, "calibration"), "time_error"))
				  .s);
	else if (stats->run_ns && !run->view.only_watched)
		print_row(stderr, "its own error", "",
			  error_text(json_get(result, "emulator_error")).s);
	for_each_recording(at, run)
		if (at->recorder->print)
			at->recorder->print(stderr, run, result);
	print_warnings(stderr, json_get(result, "warnings"));
	if (run->out)
		fprintf(stderr, "  The result is in %s\n", printable(run->out).s);
}

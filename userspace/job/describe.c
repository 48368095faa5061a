// SPDX-License-Identifier: MIT
#include "job/describe.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "job/cap.h"
#include "job/coverage.h"
#include "job/link_verdict.h"

/* A share of a figure that is worth a warning. */
#define NOTABLE 0.1
/* Threads that do the same are alone in a place until the other has been there too. */
#define UNLIKE_SHARE 0.25
/* Where the module costs so many times what was owed, the delay of a wait says nothing. */
#define SWAMPING 10
/* A job that goes to sleep after shorter runs than this, and so often, looks like a service. */
#define REQUEST_NS (10 * NS_PER_MS)
#define MIN_REQUESTS 1000

static bool was_timed(const struct job_view *view)
{
	return view->limits.extra_latency_ns || view->stats.run_ns;
}

/* All that the threads lost for each wait: the module's cost too, where no debt covered it. */
static double achieved_extra_ns(const struct job_stats *stats)
{
	double paid = paid_share(stats) * (stats->owed_ns - stats->queue_ns);

	return stats->waits ? (paid + excess_ns(stats)) / stats->waits : NAN;
}

static bool has_too_few_waits(const struct job_stats *stats)
{
	return stats->waits && excess_ns(stats) > SWAMPING * stats->owed_ns;
}

static bool asks_for_latency(const struct job_view *view)
{
	return view->limits.extra_latency_ns && !view->limits.paged;
}

/* 'status' knows a job by its limits alone. */
static bool is_calibrated(const struct job_view *view)
{
	return view->calibrated || view->limits.wait_percent != 100 ||
	       view->limits.blind_waits_per_s;
}

static struct line doubt_of(const struct job_view *view)
{
	if (!asks_for_latency(view))
		return (struct line){ "" };
	if (!is_calibrated(view))
		return why_not_emulated(&view->stats, view->sensor, UNCALIBRATED);
	return why_not_emulated(&view->stats, view->sensor,
				view->limits.wait_percent ? CALIBRATED_BY_SENSOR
							  : CALIBRATED_BY_RUN_TIME);
}

static const char *why_no_latency(const struct job_view *view)
{
	if (doubt_of(view).s[0])
		return "the latency was not emulated";
	if (has_too_few_waits(&view->stats))
		return "there were too few remote accesses to tell their delay from the module's own cost";
	return isnan(achieved_extra_ns(&view->stats)) ? "no remote access was seen" : NULL;
}

static void put_coverage(const struct job_view *view, json_object *object)
{
	struct line doubt = doubt_of(view);

	json_put_bool_if(object, "latency_emulated", asks_for_latency(view), !doubt.s[0]);
	if (doubt.s[0] || !asks_for_latency(view))
		json_put_text(json_get(object, "reasons"), "latency_emulated",
			      doubt.s[0] ? doubt.s : "no latency was added to loads");
}

static bool is_delayed(const struct job_view *view)
{
	return asks_for_latency(view) || view->stats.link_wait_ns;
}

static const char *why_no_percentiles(const struct job_view *view)
{
	const struct job_stats *stats = &view->stats;

	if (doubt_of(view).s[0])
		return "the latency was not emulated";
	if (stats->link_wait_ns > stats->run_ns / 100)
		return "waits for the modelled link come in lumps, which a few requests carry for all";
	if (view->sensor != SENSOR_PMU || stats->fallback_ns > stats->run_ns / 100)
		return "page tables give the delay in lumps, which a few requests carry for all; --fine-delay needs counters";
	if (!view->limits.fine_delay)
		return "the delay comes in lumps, which a few requests carry for all; add --fine-delay";
	if (stats->fine_ns < stats->owed_ns / 2 && stats->owed_ns > stats->run_ns / 100)
		return "most of the delay fell far from any system call, and came in lumps; if that was the start-up, attach it once it is warm";
	return NULL;
}

static void put_percentiles(const struct job_view *view, json_object *object)
{
	const char *why =
		is_delayed(view) ? why_no_percentiles(view) : "no latency was added to loads";

	json_put_bool_if(object, "percentiles_emulated", is_delayed(view), !why);
	if (why)
		json_put_text(json_get(object, "reasons"), "percentiles_emulated", why);
}

static void print_percentiles(FILE *stream, const struct job_view *view)
{
	const struct job_stats *stats = &view->stats;
	bool serves = stats->sleeps > MIN_REQUESTS && stats->run_ns / stats->sleeps < REQUEST_NS;

	if (is_delayed(view) && (serves || view->live || view->attached || view->limits.fine_delay))
		print_row(stream, "percentiles", "",
			  why_no_percentiles(view)
				  ? path("NOT emulated: %s", why_no_percentiles(view)).s
				  : "emulated: the delay is paid before each system call");
}

static void put_cap_held(const struct job_view *view, json_object *object)
{
	struct line failure = why_cap_failed(view);
	bool capped = view->highest_cap_bytes != NO_LIMIT;

	json_put_bool_if(object, "cap_held", capped, !failure.s[0]);
	if (failure.s[0] || !capped)
		json_put_text(json_get(object, "reasons"), "cap_held",
			      capped ? failure.s : "there was no cap");
}

void print_coverage(FILE *stream, const struct job_view *view)
{
	struct line doubt = doubt_of(view);

	if (doubt.s[0])
		fprintf(stream,
			"tieremu: the latency was NOT emulated, so do not use this time: %s\n",
			doubt.s);
	if (why_cap_failed(view).s[0])
		fprintf(stream, "tieremu: the cap did NOT hold, so do not use this time: %s\n",
			why_cap_failed(view).s);
}

static const char *access_basis(const struct job_view *view)
{
	return view->sensor == SENSOR_PMU && !view->stats.fallback_ns ? "counted" : "estimated";
}

static void doubt_counters(const struct job_view *view, json_object *warnings)
{
	const struct job_stats *stats = &view->stats;

	if (view->sensor != SENSOR_PMU)
		return;
	if (stats->fallback_ns > stats->run_ns / 100)
		add_warning(
			warnings,
			"the counters were off for %.0f%% of the run, as when perf or PCM holds them; page tables stood in",
			100.0 * stats->fallback_ns / stats->run_ns);
}

static void doubt_latency(const struct job_stats *stats, json_object *warnings)
{
	double seen = (double)stats->waits + stats->overlapped_accesses;

	if (stats->huge_samples > NOTABLE * stats->samples)
		add_warning(
			warnings,
			"about %.0f%% of the remote memory in use was in huge pages, where the sensor counts no access and adds no delay; use 'run --thp never', and no hugetlbfs",
			100.0 * stats->huge_samples / (stats->huge_samples + stats->samples));
	if (stats->overlapped_accesses > NOTABLE * seen)
		add_warning(
			warnings,
			"%.0f%% of the remote accesses came too fast to be waited for in turn; the delay rests on an assumption about how many overlapped",
			100 * stats->overlapped_accesses / seen);
	if (stats->unlike_ns > UNLIKE_SHARE * stats->run_ns && stats->owed_ns > stats->run_ns / 100)
		add_warning(
			warnings,
			"threads of one process ran unlike code at once; page tables cannot tell whose an access was, so they shared the delay equally");
	if (stats->saturated_accesses > NOTABLE * stats->remote_accesses)
		add_warning(
			warnings,
			"many remote pages were touched several times a millisecond, which the sensor cannot count; the delay may be too little");
	if (paid_share(stats) < 1 - NOTABLE && stats->owed_ns > 100 * NS_PER_MS)
		add_warning(
			warnings,
			"only %.0f%% of the delay was paid: the threads were short-lived or mostly in the kernel, or the slowdown is too great",
			100 * paid_share(stats));
	if (stats->unsensed_ns > NOTABLE * stats->run_ns + 100 * NS_PER_MS)
		add_warning(
			warnings,
			"%s of run time was not fully sensed: the processes were short-lived, or too many took turns",
			time_text(stats->unsensed_ns).s);
}

static void doubt_requests(const struct job_view *view, json_object *warnings)
{
	const struct job_stats *stats = &view->stats;
	uint64_t asked = view->limits.request_latency_ns;

	if (asked && stats->pool_late_ns > NOTABLE * asked * stats->pool_reads)
		add_warning(
			warnings,
			"a request took %s, not %s: this machine cannot serve one so soon, or other tasks had the CPU",
			time_text((double)stats->pool_read_ns / stats->pool_reads).s,
			time_text(asked).s);
}

static json_object *find_warnings(const struct job_view *view)
{
	json_object *warnings = json_object_new_array();

	if (view->jobless)
		return warnings;
	doubt_placement(view, warnings);
	if (view->limits.paged) {
		doubt_requests(view, warnings);
		return warnings;
	}
	doubt_counters(view, warnings);
	if (!view->only_watched && !is_calibrated(view))
		doubt_latency(&view->stats, warnings);
	return warnings;
}

void limits_to_json(const struct limits *limits, json_object *object)
{
	json_put_text(object, "mode", limits->paged ? "paged" : "direct");
	json_put_u64_if(object, "local_bytes", limits->local_bytes != NO_LIMIT,
			limits->local_bytes);
	json_put_u64_if(object, "footprint_bytes", limits->footprint_bytes,
			limits->footprint_bytes);
	json_put_u64(object, "extra_latency_ns", limits->extra_latency_ns);
	json_put_u64(object, "request_latency_ns", limits->request_latency_ns);
	json_put_bool(object, "fine_delay", limits->fine_delay);
	json_put_u64(object, "reserve_bytes", limits->reserve_bytes);
	json_put_u64_if(object, "read_percent", limits->read_percent, limits->read_percent);
	json_put_text(object, "interleave",
		      limits->interleave_remote
			      ? path("%" PRIu64 ":%" PRIu64, limits->interleave_local,
				     limits->interleave_remote)
					.s
			      : NULL);
	json_put_text(object, "page_cache",
		      limits->count_page_cache	    ? "count"
		      : limits->ignore_mapped_files ? "ignore"
						    : "mapped");
}

static void put_pool_figures(const struct job_stats *stats, json_object *object)
{
	put_figure(object, "swap_in_bytes", stats->pool_read_bytes, "counted", NULL);
	put_figure(object, "swap_out_bytes", stats->pool_write_bytes, "counted", NULL);
	put_figure(object, "pool_wait_ns", stats->pool_read_ns + stats->pool_write_ns, "counted",
		   NULL);
	put_figure(object, "achieved_request_latency_ns",
		   stats->pool_read_ns / (stats->pool_reads ?: 1), "counted",
		   stats->pool_reads ? NULL : "nothing was read from the pool");
}

void job_to_json(const struct job_view *view, json_object *object)
{
	const char *unlinked = was_timed(view) || view->limits.paged
				       ? NULL
				       : "the sensor runs only with a latency or a modelled link";
	const char *untimed = view->limits.paged ? "a paged job makes no remote loads" : unlinked;
	const struct job_stats *stats = &view->stats;
	const char *unmixed = mix_is_unknown(stats)
				      ? "neither link counters nor --reads gave the share of writes"
				      : NULL;
	const char *peak_basis = view->jobless ? "estimated" : "counted";
	const char *no_files = view->jobless ? "only a job's mapped files are counted" : NULL;
	double extra_ns = achieved_extra_ns(stats);

	json_put_object(object, "basis");
	json_put_object(object, "reasons");
	json_put_text(object, "sensor", view->jobless ? NULL : sensor_name(view->sensor));
	if (view->live) {
		put_figure(object, "local_bytes", stats->local_bytes, "counted", NULL);
		put_figure(object, "remote_bytes", stats->remote_bytes, "counted", NULL);
		put_figure(object, "file_local_bytes", stats->file_local_bytes, "counted", NULL);
		put_figure(object, "file_remote_bytes", stats->file_remote_bytes, "counted", NULL);
	}
	put_figure(object, "peak_bytes", stats->peak_bytes, peak_basis, NULL);
	put_figure(object, "peak_local_bytes", stats->peak_local_bytes, peak_basis, NULL);
	put_figure(object, "peak_remote_bytes", stats->peak_remote_bytes, peak_basis, NULL);
	put_figure(object, "peak_file_local_bytes", stats->peak_file_local_bytes, "counted",
		   no_files);
	put_figure(object, "peak_file_remote_bytes", stats->peak_file_remote_bytes, "counted",
		   no_files);
	put_figure(object, "peak_with_files_bytes", stats->peak_with_files_bytes, "counted",
		   no_files);
	put_cap_held(view, object);
	put_figure(object, "remote_accesses", stats->remote_accesses, access_basis(view), untimed);
	put_figure(object, "waits", stats->waits, "modelled", untimed);
	put_figure(object, "link_bytes", stats->link_bytes,
		   view->limits.paged ? "counted" : "estimated", unlinked);
	put_figure(object, "link_write_bytes", link_written_bytes(stats),
		   view->limits.paged ? "counted" : "estimated", unlinked ?: unmixed);
	put_figure(object, "link_wait_ns", stats->link_wait_ns, "modelled", NULL);
	put_figure(object, "queue_ns", stats->queue_ns, "modelled", NULL);
	put_figure(object, "owed_ns", stats->owed_ns, "modelled", NULL);
	put_figure(object, "delay_ns", stats->delay_ns, "counted", NULL);
	put_figure(object, "overhead_ns", stats->overhead_ns, "estimated", NULL);
	put_figure(object, "unpaid_ns", stats->unpaid_ns + stats->debt_ns, "modelled", NULL);
	put_figure(object, "achieved_extra_latency_ns", isnan(extra_ns) ? 0 : lround(extra_ns),
		   "modelled", untimed ?: why_no_latency(view));
	put_figure(object, "excess_ns", excess_ns(stats), "estimated", NULL);
	put_coverage(view, object);
	put_percentiles(view, object);
	put_pool_figures(stats, object);
	json_object_object_add(object, "warnings", find_warnings(view));
}

static struct path held_text(const struct job_view *view, uint64_t now, uint64_t peak)
{
	if (view->live)
		return path("%s now, %s at its peak", size_text(now).s, size_text(peak).s);
	return path("%s at its peak", size_text(peak).s);
}

static void print_requests(FILE *stream, const struct job_view *view)
{
	const struct job_stats *stats = &view->stats;
	uint64_t asked = view->limits.request_latency_ns;
	struct path achieved = path("nothing was read from the pool");

	if (stats->pool_reads)
		achieved = path("%s on %" PRIu64 " reads of the pool",
				time_text((double)stats->pool_read_ns / stats->pool_reads).s,
				stats->pool_reads);
	print_row(stream, "latency", asked ? time_text(asked).s : "no delay", achieved.s);
	print_row(stream, "swap traffic", "",
		  path("%s in and %s out, in %s", size_text(stats->pool_read_bytes).s,
		       size_text(stats->pool_write_bytes).s,
		       time_text(stats->pool_read_ns + stats->pool_write_ns).s)
			  .s);
}

static struct path overlap_text(const struct job_stats *stats)
{
	double at_once = (double)stats->remote_accesses / stats->waits;

	return at_once > 1 + NOTABLE ? path(", %.1f at a time", at_once) : (struct path){ "" };
}

static void print_latency(FILE *stream, const struct job_view *view)
{
	const struct limits *limits = &view->limits;
	const struct job_stats *stats = &view->stats;
	struct path latency = path("no remote access was seen");

	if (doubt_of(view).s[0])
		latency = path("not emulated");
	else if (has_too_few_waits(stats))
		latency = path("only %" PRIu64 " remote accesses (%s), %s in all",
			       stats->remote_accesses, access_basis(view),
			       time_text(achieved_extra_ns(stats) * stats->waits).s);
	else if (stats->owed_ns && stats->waits)
		latency = path("+%s on %" PRIu64 " remote accesses (%s)%s, %s in all",
			       time_text(achieved_extra_ns(stats)).s, stats->remote_accesses,
			       access_basis(view), overlap_text(stats).s,
			       time_text(achieved_extra_ns(stats) * stats->waits).s);
	print_row(stream, "latency", path("+%s", time_text(limits->extra_latency_ns).s).s,
		  latency.s);
	if (excess_ns(stats) > stats->run_ns / 100)
		print_row(stream, "", "",
			  path("%s of that is the module's own cost, beyond what was owed",
			       time_text(excess_ns(stats)).s)
				  .s);
}

void print_job(FILE *stream, const struct job_view *view)
{
	const struct limits *limits = &view->limits;
	const struct job_stats *stats = &view->stats;

	print_row(stream, "", "asked", "achieved");
	print_row(stream, "local memory",
		  limits->local_bytes == NO_LIMIT ? "no cap" : size_text(limits->local_bytes).s,
		  held_text(view, stats->local_bytes, stats->peak_local_bytes).s);
	print_row(stream, "remote memory", "the rest",
		  held_text(view, stats->remote_bytes, stats->peak_remote_bytes).s);
	if (stats->peak_file_local_bytes + stats->peak_file_remote_bytes >= MIB) {
		print_row(stream, "local files",
			  limits->ignore_mapped_files ? "no cap" : "in that cap",
			  held_text(view, stats->file_local_bytes, stats->peak_file_local_bytes).s);
		print_row(
			stream, "remote files", "the rest",
			held_text(view, stats->file_remote_bytes, stats->peak_file_remote_bytes).s);
	}
	if (limits->paged)
		print_requests(stream, view);
	if (limits->extra_latency_ns || stats->owed_ns != stats->queue_ns)
		print_latency(stream, view);
	print_percentiles(stream, view);
}

void print_job_warnings(FILE *stream, const struct job_view *view)
{
	json_object *warnings OWNED_JSON = find_warnings(view);

	print_coverage(stream, view);
	print_warnings(stream, warnings);
}

void print_link(FILE *stream, const struct link_model *model, const struct link_load *load)
{
	if (model->bytes_per_s == NO_LIMIT)
		fputs("the link is not modelled\n", stream);
	else
		fprintf(stream,
			"the modelled link has %s: %" PRIu64 "%% carried, %" PRIu64
			"%% asked for, and +%s a load\n",
			rate_text(model->bytes_per_s).s, load->carried, load->offered,
			time_text(load->added_ns).s);
}

void print_waste(FILE *stream, const struct waste *waste)
{
	if (waste->leave_bytes == NO_LIMIT)
		fputs("waste is off\n", stream);
	else
		fprintf(stream, "waste holds %s: asked to leave %s, and %s is usable now\n",
			size_text(waste->held_bytes).s, size_text(waste->leave_bytes).s,
			size_text(waste->usable_bytes).s);
	if (waste->oom_bytes)
		fprintf(stream, "waste has given back %s to avert OOM kills\n",
			size_text(waste->oom_bytes).s);
}

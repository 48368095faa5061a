// SPDX-License-Identifier: MIT
#include "recorders/interference.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/meter.h"
#include "job/recorder.h"
#include "machine/lease.h"
#include "recorders/ic.h"

/* Points of LoI. */
#define LOI_TOLERANCE 3
/* No job speeds the probe up, so an IC below this shows a wrong baseline. */
#define IC_LEAST_LIKELY 0.9
/* The program's and lbench's. */
#define OWN_JOBS 2

struct lbench {
	/* While it runs. */
	struct meter *meter;
	/* What it had moved when the program began. */
	uint64_t bytes_before;
	/* Those that loi.csv has. */
	uint64_t periods;
	struct ic ic;
	/* Another job was there when the probe timed the idle link. */
	bool had_company;
};

extern const struct recorder interference_recorder;

static bool has_company(void)
{
	glob_t jobs OWNED_GLOB = { 0 };
	int count = 0;

	job_list(&jobs);
	for (size_t i = 0; i < jobs.gl_pathc; i++)
		count += !lease_is_step(jobs.gl_pathv[i]);
	return count > OWN_JOBS;
}

static int prepare(struct run *run, void *state)
{
	int meter_fd = run->files.meter_fd;
	struct lbench *lbench = state;

	if (meter_fd < 0)
		return 0;
	lbench->meter = meter_map(meter_fd);
	close(meter_fd);
	if (!lbench->meter)
		return -1;
	if (run->request.loi_range.period_ns)
		folder_add_table(&run->folder, TABLE_LOI);
	if (run->request.ic) {
		folder_add_table(&run->folder, TABLE_IC);
		ic_init(&lbench->ic, lbench->meter->idle_bytes_per_s);
		lbench->had_company = has_company();
	}
	return 0;
}

static void start(struct run *run, void *state, uint64_t start_ns)
{
	struct lbench *lbench = state;

	(void)run;
	if (!lbench->meter)
		return;
	lbench->meter->start_ns = start_ns;
	lbench->bytes_before = lbench->meter->bytes;
}

uint64_t interference_bytes(const struct run *run)
{
	const struct lbench *lbench = recorder_state(run, &interference_recorder);

	return lbench->meter ? lbench->meter->bytes - lbench->bytes_before : 0;
}

static uint64_t add_rows(struct run *run, void *state, bool ends_row)
{
	const struct loi_range *range = &run->request.loi_range;
	struct lbench *lbench = state;
	double ic;

	if (!ends_row || run->job_lost)
		return WITH_NEXT_ROW;
	ic = run->request.ic ? ic_advance(&lbench->ic, interference_bytes(run), run->wall_ns) : NAN;
	if (!isnan(ic))
		folder_append(&run->folder, TABLE_IC,
			      path("%.3f,%.3f\n", run->wall_ns / 1e9, ic).s);
	while (range->period_ns && lbench->periods <= run->wall_ns / range->period_ns) {
		uint64_t period = lbench->periods++;

		folder_append(
			&run->folder, TABLE_LOI,
			path("%.3f,%g\n", period * range->period_ns / 1e9, loi_level(range, period))
				.s);
	}
	return WITH_NEXT_ROW;
}

static void finish(struct run *run, void *state)
{
	struct lbench *lbench = state;

	(void)run;
	meter_unmap(lbench->meter);
	lbench->meter = NULL;
}

static const char *why_no_ic(const struct run *run, const struct lbench *lbench)
{
	const struct interference *probe = &run->outcome.interference;

	if (!run->request.ic)
		return "it was not asked for";
	if (isnan(probe->bytes_per_s))
		return probe->reason;
	if (run->job_lost)
		return "the job was removed during the run";
	if (lbench->ic.ns < IC_MIN_NS)
		return "the program ended too soon; give it more work";
	if (!lbench->ic.bytes)
		return "the probe got no CPU time; give it idle --injector-cpus";
	return NULL;
}

double interference_ic_of(const struct run *run, double bytes, uint64_t ns)
{
	const struct lbench *lbench = recorder_state(run, &interference_recorder);

	return why_no_ic(run, lbench) ? NAN : ic_of(lbench->ic.idle_bytes_per_s, bytes, ns);
}

static void settings_to_json(const struct run *run, json_object *settings)
{
	const struct job_request *request = &run->request;

	json_put_double(settings, "loi",
			request->ic || request->loi_range.period_ns ? NAN : request->loi);
	loi_range_to_json(&request->loi_range, settings);
	json_put_bool(settings, "ic", request->ic);
}

static void put_interference(const struct run *run, json_object *object)
{
	struct interference achieved = run->outcome.interference;

	if (run->request.ic)
		interference_missing(&achieved, "the probe ran in place of the injectors");
	json_put_double(object, "loi_asked", achieved.loi_asked);
	json_put_double(object, "loi_achieved", achieved.loi);
	json_put_double(object, "bytes_per_s", achieved.bytes_per_s);
	json_put_text(object, "basis", achieved.basis[0] ? achieved.basis : NULL);
	json_put_text(object, "reason", achieved.reason[0] ? achieved.reason : NULL);
}

static struct path ic_basis(const struct run *run, json_object *machine)
{
	if (run->link_model.bytes_per_s != NO_LIMIT)
		return path("the modelled link, of %s", rate_text(run->link_model.bytes_per_s).s);
	if (json_object_get_boolean(json_get(machine, "link_is_real")))
		return path("the machine's own link");
	return path("the memory of one socket, with no link");
}

static void put_ic(const struct run *run, const struct lbench *lbench, json_object *result)
{
	const char *reason = why_no_ic(run, lbench);
	const struct ic *ic = &lbench->ic;
	json_object *object = json_put_object(result, "ic");
	json_object *warnings = json_get(result, "warnings");
	double mean = reason ? NAN : ic_mean(ic);

	json_put_double(object, "mean", mean);
	/* The last moments are in the mean, and in no window. */
	json_put_double(object, "low", reason ? NAN : fmin(ic->low, mean));
	json_put_double(object, "high", reason ? NAN : fmax(ic->high, mean));
	json_put_double(object, "idle_bytes_per_s", reason ? NAN : round(ic->idle_bytes_per_s));
	json_put_text(object, "basis",
		      reason ? NULL : ic_basis(run, json_get(result, "machine")).s);
	json_put_text(object, "reason", reason);
	if (!reason && lbench->had_company)
		add_warning(
			warnings,
			"another job was there when the probe timed the idle link; measure IC with no other");
	else if (mean < IC_LEAST_LIKELY)
		add_warning(
			warnings,
			"the probe was faster beside the job than alone, so the machine was not idle before; measure IC again");
}

static void to_json(const struct run *run, const void *state, json_object *result)
{
	const struct interference *achieved = &run->outcome.interference;

	put_interference(run, json_put_object(result, "interference"));
	put_ic(run, state, result);
	if (achieved->loi < achieved->loi_asked - LOI_TOLERANCE)
		add_warning(json_get(result, "warnings"),
			    "the injectors fell short; give them more --injector-cpus");
}

static struct path ic_text(json_object *ic)
{
	if (json_get(ic, "reason"))
		return path("no figure: %s", json_get_text(ic, "reason"));
	return path("%.2f, from %.2f to %.2f over time, on %s", json_get_double(ic, "mean"),
		    json_get_double(ic, "low"), json_get_double(ic, "high"),
		    json_get_text(ic, "basis"));
}

static void print_injectors(FILE *stream, const struct run *run)
{
	const struct interference *achieved = &run->outcome.interference;
	const struct loi_range *range = &run->request.loi_range;
	struct path asked = range->period_ns ? path("LoI %g..%g", range->low, range->high)
					     : path("LoI %g", run->request.loi);

	print_row(stream, "interference", asked.s,
		  isnan(achieved->loi)
			  ? path("no figure: %s", achieved->reason).s
			  : path("LoI %.1f, from %s", achieved->loi, achieved->basis).s);
	if (range->period_ns && !isnan(achieved->loi))
		print_row(stream, "", "",
			  path("seed %" PRIu64 " drew a level every %s, with a mean of %.1f",
			       range->seed, time_text(range->period_ns).s, achieved->loi_asked)
				  .s);
}

static void print(FILE *stream, const struct run *run, json_object *result)
{
	if (run->request.ic)
		print_row(stream, "IC", "", ic_text(json_get(result, "ic")).s);
	else if (!isnan(run->request.loi))
		print_injectors(stream, run);
}

const struct recorder interference_recorder = {
	.state_bytes = sizeof(struct lbench),
	.prepare = prepare,
	.start = start,
	.read = add_rows,
	.finish = finish,
	.settings_to_json = settings_to_json,
	.to_json = to_json,
	.print = print,
};

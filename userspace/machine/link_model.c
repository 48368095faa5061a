// SPDX-License-Identifier: MIT
#include "machine/link_model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/job.h"
#include "machine/journal.h"
#include "machine/lease.h"
#include "machine/link_counters.h"

#define CURVE TIEREMU_CONFIGFS "/link_curve"

/* That of the tier cascade-lake-upi's reads: each load, and what it adds in percent of the latency.
 */
static const unsigned int typical[][2] = { { 25, 5 },  { 50, 11 }, { 65, 19 }, { 80, 36 },
					   { 90, 56 }, { 95, 71 }, { 100, 95 } };

static struct curve typical_curve(void)
{
	struct curve curve = { .count = ARRAY_SIZE(typical) };
	uint64_t native_ns = native_latency_ns();

	for (uint64_t i = 0; i < curve.count; i++) {
		uint64_t ns = typical[i][1] * native_ns / 100;

		curve.points[i] = (struct curve_point){ typical[i][0], ns, ns };
	}
	return curve;
}

static struct path curve_text(const struct link_model *model)
{
	struct curve curve = model->curve.count ? model->curve : typical_curve();
	struct path text = { "" };

	for (uint64_t i = 0; i < curve.count && i < MAX_CURVE_POINTS; i++)
		text = path("%s%" PRIu64 ":%" PRIu64 ":%" PRIu64 " ", text.s,
			    curve.points[i].load_percent, curve.points[i].added_ns,
			    curve.points[i].mixed_added_ns);
	return text;
}

static int read_curve(struct curve *curve)
{
	char text[1024], *rest = text;

	if (read_text(sys_path(CURVE).s, text, sizeof(text)))
		return -1;
	for (; rest && curve->count < MAX_CURVE_POINTS; curve->count++) {
		struct curve_point *point = &curve->points[curve->count];
		int fields = sscanf(strsep(&rest, " "), "%" SCNu64 ":%" SCNu64 ":%" SCNu64,
				    &point->load_percent, &point->added_ns, &point->mixed_added_ns);

		if (fields < 2)
			break;
		if (fields == 2)
			point->mixed_added_ns = point->added_ns;
	}
	return 0;
}

static struct path peaks_text(const struct link_model *model)
{
	struct link_peaks peaks = peaks_in_percent(&model->peaks, model->bytes_per_s);
	struct path text = { "" };

	for (unsigned int i = 0; i < peaks.count; i++)
		text = path("%s%u:%u ", text.s, peaks.points[i].read_percent,
			    peaks.points[i].total_percent);
	return text;
}

static int read_peaks(struct link_model *model)
{
	struct peaks *peaks = &model->peaks;
	uint64_t reads, total;
	char text[256];
	int length;

	if (model->bytes_per_s == NO_LIMIT)
		return 0;
	if (read_text(sys_path(LINK_PEAKS).s, text, sizeof(text)))
		return -1;
	for (const char *at = text;
	     peaks->count < MAX_PEAKS &&
	     sscanf(at, "%" SCNu64 ":%" SCNu64 "%n", &reads, &total, &length) == 2;
	     at += length) {
		peaks->points[peaks->count].read_percent = reads;
		peaks->points[peaks->count++].bytes_per_s = model->bytes_per_s * total / 100;
	}
	return 0;
}

int link_model_read(struct link_model *model, struct link_load *load)
{
	char text[1024];

	*model = (struct link_model){ 0 };
	if (read_limit(sys_path(LINK_RATE).s, &model->bytes_per_s) || read_peaks(model) ||
	    read_curve(&model->curve))
		return -1;
	if (!load)
		return 0;
	*load = (struct link_load){ 0 };
	if (read_text(sys_path(TIEREMU_CONFIGFS "/stats").s, text, sizeof(text)))
		return -1;
	find_field(text, "link_load_percent", &load->carried);
	find_field(text, "link_offered_percent", &load->offered);
	find_field(text, "link_added_ns", &load->added_ns);
	find_field(text, "link_read_percent", &load->read_percent);
	return 0;
}

static int write_model(const struct link_model *model)
{
	if (model->peaks.count && machine_check_mix_counters())
		return -1;
	return write_attribute(CURVE, curve_text(model).s) ?: write_attribute(LINK_PEAKS, peaks_text(model).s)
		       ?: write_limit(LINK_RATE, model->bytes_per_s);
}

int link_model_set(const struct link_model *model)
{
	if (!model->bytes_per_s)
		return 0;
	/* Or the end of the job that set it would undo this. */
	return journal_unset(LINK_RATE) ?: journal_unset(CURVE) ?: journal_unset(LINK_PEAKS) ?: write_model(model);
}

/* A step has asked for no link. Its batch script mostly waits for the step that does. */
static bool may_ignore(const char *job, const char *other)
{
	return strcmp(other, job) == 0 ||
	       (lease_is_step(other) && (!*job || job_same_allocation(job, other)));
}

/* Whether there is a job other than @job; @other gets its name. */
static bool find_other_job(const char *job, struct path *other)
{
	glob_t jobs OWNED_GLOB = { 0 };

	other->s[0] = '\0';
	job_list(&jobs);
	for (size_t i = 0; i < jobs.gl_pathc; i++)
		if (!may_ignore(job, jobs.gl_pathv[i]))
			*other = path("%s", jobs.gl_pathv[i]);
	return other->s[0];
}

int link_model_set_for_job(const struct link_model *model, const char *job)
{
	struct link_model now;
	struct path other;

	if (!model->bytes_per_s)
		return 0;
	if (link_model_read(&now, NULL))
		return -1;
	if (now.bytes_per_s == model->bytes_per_s &&
	    (!model->curve.count || strcmp(curve_text(&now).s, curve_text(model).s) == 0) &&
	    (!model->peaks.count || strcmp(peaks_text(&now).s, peaks_text(model).s) == 0))
		return 0;
	if (find_other_job(job, &other))
		return fail(
			"the link is shared, and the job '%s' runs on another (%s); ask for the same, or change it for all with 'tieremu link set'",
			other.s,
			now.bytes_per_s == NO_LIMIT ? "not modelled"
						    : rate_text(now.bytes_per_s).s);
	return journal_set(LINK_PEAKS, NULL) ?: journal_set(CURVE, NULL) ?: journal_set(LINK_RATE, NULL) ?: write_model(model);
}

int link_model_return(void)
{
	struct path other;

	return find_other_job("", &other) ? 0 : journal_unset(LINK_RATE) ?: journal_unset(CURVE) ?: journal_unset(LINK_PEAKS);
}

double link_model_read_rate(const struct link_model *model, uint64_t read_percent)
{
	struct link_peaks peaks = peaks_in_percent(&model->peaks, model->bytes_per_s);

	return (double)model->bytes_per_s * mix_read_share(&peaks, read_percent) / MIX_ONE;
}

void link_model_to_json(const struct link_model *model, json_object *object)
{
	bool on = model->bytes_per_s && model->bytes_per_s != NO_LIMIT;
	json_object *points;

	json_put_u64_if(object, "bytes_per_s", on, model->bytes_per_s);
	points = json_put_array(object, "curve");
	for (uint64_t i = 0; on && i < model->curve.count; i++) {
		json_object *point = json_append_object(points);

		json_put_u64(point, "load_percent", model->curve.points[i].load_percent);
		json_put_u64(point, "added_ns", model->curve.points[i].added_ns);
		if (model->curve.points[i].mixed_added_ns != model->curve.points[i].added_ns)
			json_put_u64(point, "mixed_added_ns",
				     model->curve.points[i].mixed_added_ns);
	}
	points = json_put_array(object, "peaks");
	for (uint64_t i = 0; on && i < model->peaks.count; i++) {
		json_object *point = json_append_object(points);

		json_put_u64(point, "read_percent", model->peaks.points[i].read_percent);
		json_put_u64(point, "bytes_per_s", model->peaks.points[i].bytes_per_s);
	}
}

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

#define CURVE TIEREMU_CONFIGFS "/link_curve"

/* That of the tier cascade-lake-upi, in percent of the idle latency. */
static const struct curve typical = {
	7, { { 25, 5 }, { 50, 11 }, { 65, 19 }, { 80, 36 }, { 90, 56 }, { 95, 71 }, { 100, 95 } }
};

static struct path curve_text(const struct link_model *model)
{
	const struct curve *curve = model->curve.count ? &model->curve : &typical;
	uint64_t percent = model->curve.count ? 100 : native_latency_ns();
	struct path text = { "" };

	for (uint64_t i = 0; i < curve->count && i < MAX_CURVE_POINTS; i++) {
		uint64_t ns = curve->points[i].added_ns * percent / 100;

		text = path("%s%s%" PRIu64 ":%" PRIu64, text.s, i ? " " : "",
			    curve->points[i].load_percent,
			    ns < MAX_LATENCY_NS ? ns : MAX_LATENCY_NS);
	}
	return text;
}

int link_model_read(struct link_model *model, struct link_load *load)
{
	struct curve *curve = &model->curve;
	char text[1024];
	int length;

	*model = (struct link_model){ 0 };
	if (read_limit(sys_path(LINK_RATE).s, &model->bytes_per_s) ||
	    read_text(sys_path(CURVE).s, text, sizeof(text)))
		return -1;
	for (const char *at = text; curve->count < MAX_CURVE_POINTS; at += length, curve->count++)
		if (sscanf(at, "%" SCNu64 ":%" SCNu64 "%n",
			   &curve->points[curve->count].load_percent,
			   &curve->points[curve->count].added_ns, &length) != 2)
			break;
	if (!load)
		return 0;
	*load = (struct link_load){ 0 };
	if (read_text(sys_path(TIEREMU_CONFIGFS "/stats").s, text, sizeof(text)))
		return -1;
	find_field(text, "link_load_percent", &load->carried);
	find_field(text, "link_offered_percent", &load->offered);
	find_field(text, "link_added_ns", &load->added_ns);
	return 0;
}

static int write_model(const struct link_model *model)
{
	return write_attribute(CURVE, curve_text(model).s)
		       ?: write_limit(LINK_RATE, model->bytes_per_s);
}

int link_model_set(const struct link_model *model)
{
	if (!model->bytes_per_s)
		return 0;
	/* Or the end of the job that set it would undo this. */
	return journal_unset(LINK_RATE) ?: journal_unset(CURVE) ?: write_model(model);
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
	    (!model->curve.count || strcmp(curve_text(&now).s, curve_text(model).s) == 0))
		return 0;
	if (find_other_job(job, &other))
		return fail(
			"the link is shared, and the job '%s' runs on another (%s); ask for the same, or change it for all with 'tieremu link set'",
			other.s,
			now.bytes_per_s == NO_LIMIT ? "not modelled"
						    : rate_text(now.bytes_per_s).s);
	return journal_set(CURVE, NULL) ?: journal_set(LINK_RATE, NULL) ?: write_model(model);
}

int link_model_return(void)
{
	struct path other;

	return find_other_job("", &other) ? 0 : journal_unset(LINK_RATE) ?: journal_unset(CURVE);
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
	}
}

// SPDX-License-Identifier: MIT
#include "selftest/report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "machine/machine.h"
#include "result/heading.h"

#define SCHEMA 1

#define TRUSTED "trust"
#define MISSED "do not trust"
#define UNCLEAR "too noisy to tell"
#define STATED "no target"

json_object *report_begin(const struct tiers *tiers, bool print)
{
	json_object *report = json_object_new_object();
	char date[16];

	json_put_u64(report, "schema", SCHEMA);
	json_put_text(report, "note", machine_is_emulated() ? EMULATED_NOTE : NULL);
	strftime(date, sizeof(date), "%F", gmtime(&(time_t){ time(NULL) }));
	json_put_text(report, "date", date);
	machine_to_json(tiers, json_put_object(report, "machine"));
	json_put_array(report, "trials");
	if (print && machine_is_emulated())
		puts(EMULATED_NOTE);
	if (print)
		printf("%-52s %9s %8s %19s %7s\n",
		       path("with the %s sensor", sensor_name(sensor_default())).s, "step", "error",
		       "95% interval", "target");
	return report;
}

/* The error decides, if its interval is narrower than the target or lies all on one side of it. */
static const char *verdict(const struct interval *error, double target)
{
	bool inside = error->low >= -target && error->high <= target;
	bool outside = error->low > target || error->high < -target;

	if (!target)
		return STATED;
	if (!inside && !outside && error->high - error->low > target)
		return UNCLEAR;
	return fabs(error->middle) <= target ? TRUSTED : MISSED;
}

static void print_row(const char *about, json_object *row)
{
	double target = json_get_double(row, "target_percent");

	printf("%-52s %9s %+7.1f%% %+7.1f to %+6.1f%% %7s  %s\n", about,
	       time_text(json_get_double(row, "base_step_ns")).s,
	       json_get_double(row, "error_percent"), json_get_double(row, "low_percent"),
	       json_get_double(row, "high_percent"), isnan(target) ? "" : path("%.0f%%", target).s,
	       json_get_text(row, "verdict"));
	fflush(stdout);
}

void report_add(json_object *report, const struct trial *trial, const struct outcome *outcome,
		bool print)
{
	const char *about = trial->about;

	for (int i = 0; i < trial->nr_roles; i++) {
		const struct interval *error = &outcome->errors[i];
		double target = trial->roles[i].target;
		json_object *row;

		if (trial->roles[i].gauge == GAUGE_NONE)
			continue;
		row = json_append_object(json_get(report, "trials"));
		json_put_text(row, "name", trial->name);
		json_put_text(row, "about", trial->about);
		json_put_u64(row, "actor", i + 1);
		json_put_bool(row, "headline", trial->headline);
		json_put_u64(row, "pairs", outcome->pairs);
		json_put_double(row, "base_step_ns", outcome->base_step_ns[i]);
		json_put_double(row, "error_percent", 100 * error->middle);
		json_put_double(row, "low_percent", 100 * error->low);
		json_put_double(row, "high_percent", 100 * error->high);
		json_put_double(row, "target_percent", target ? 100 * target : NAN);
		json_put_text(row, "verdict", verdict(error, target));
		if (print)
			print_row(about, row);
		about = "  the second";
	}
}

bool report_end(json_object *report, bool print)
{
	json_object *rows = json_get(report, "trials"),
		    *doubted = json_put_array(report, "doubted");
	double sum = 0, worst = NAN;
	bool passed = true;
	int count = 0;

	json_for_each(row, rows) {
		double error = fabs(json_get_double(row, "error_percent"));
		const char *said = json_get_text(row, "verdict");

		if (json_object_get_boolean(json_get(row, "headline"))) {
			sum += error;
			worst = fmax(worst, error);
			count++;
		}
		if (strcmp(said, MISSED) == 0 || strcmp(said, UNCLEAR) == 0)
			json_object_array_add(doubted, json_object_get(json_get(row, "name")));
		passed = passed && strcmp(said, MISSED) != 0;
	}
	json_put_double(report, "mean_error_percent", count ? sum / count : NAN);
	json_put_double(report, "worst_error_percent", worst);
	if (print && count)
		printf("\nRemote chase: mean error %.1f%%, worst %.1f%%.\n", sum / count, worst);
	return passed;
}

// SPDX-License-Identifier: MIT
/* --dry-run, of run and profile. 'study' and 'classify' check their runs by it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/run_flags.h"
#include "job/recorder.h"
#include "recorders/profile/profile.h"

/* What the flags' files come to, which needs no machine that could make the run. */
static void put_given(const struct limit_flags *flags, json_object *given)
{
	const struct tier_file *tier = &flags->link.tier;

	if (flags->footprint.bytes)
		json_put_u64(given, "footprint_bytes", flags->footprint.bytes);
	if (flags->footprint.file_bytes)
		json_put_u64(given, "mapped_file_bytes", flags->footprint.file_bytes);
	if (tier->file.s[0])
		json_put_text(given, "tier_mode", tier->paged ? "paged" : "direct");
	if (tier->latency_ns)
		json_put_u64(given, "tier_latency_ns", tier->latency_ns);
	if (tier->bytes_per_s)
		json_put_u64(given, "tier_bytes_per_s", tier->bytes_per_s);
}

/* Those of run.json, less what only the run itself finds out. The caller owns them. */
static json_object *settings_of(struct run *run, const struct limit_flags *flags)
{
	json_object *result OWNED_JSON = NULL, *settings, *pool;

	run->pool.bytes = run->request.pool_bytes ?: NO_LIMIT;
	run->link_model = run->request.link_model;
	if (!run->link_model.bytes_per_s && !run->jobless)
		link_model_read(&run->link_model, NULL);
	result = run_to_json(run);
	settings = json_object_get(json_get(result, "settings"));
	for (const struct recorder *const *at = run->recorders; *at; at++)
		if ((*at)->settings_to_json)
			(*at)->settings_to_json(run, settings);

	pool = json_get(settings, "pool");
	if (pool) {
		json_object_object_del(pool, "page_cluster");
		json_object_object_del(pool, "swappiness");
	}
	if (flags->footprint.measure)
		json_object_object_del(settings, "footprint_bytes");
	if (flags->footprint.measure && flags->local.is_percent)
		json_object_object_del(settings, "local_bytes");
	return settings;
}

static void print_settings(json_object *settings)
{
	json_object_object_foreach(settings, key, value)
		if (value)
			printf("%-20s %s\n", key, printable(json_object_get_string(value)).s);
	puts("These are the settings; nothing was run.");
}

int run_dry(struct run *run, struct run_flags *flags, char **command)
{
	json_object *answer OWNED_JSON = NULL, *settings = NULL;

	if (run_check(run, flags, command))
		return report_error(EXIT_RUN_FAILED);
	if (run_resolve(run, flags) || (run->profile && profile_plan(run->profile, run)))
		report_error(EXIT_RUN_FAILED);
	else
		settings = settings_of(run, &flags->limits);

	answer = json_object_new_object();
	json_put_bool(answer, "dry_run", true);
	json_put_text(answer, "refusal", settings ? NULL : last_error());
	put_given(&flags->limits, json_put_object(answer, "given"));
	json_object_object_add(answer, "settings", settings);
	if (run->as_json)
		json_print(answer);
	else if (settings)
		print_settings(settings);
	return settings ? EXIT_SUCCESS : EXIT_RUN_FAILED;
}

// SPDX-License-Identifier: MIT
/*
 * The analysis package makes the study. It hands each value back to STUDY_CHECK_VERB, so that the
 * parsers of 'run' refuse a bad one for the last run before the first, long one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/run_flags.h"
#include "cli/verbs.h"
#include "recorders/profile/profile.h"
#include "machine/pool.h"

/* Each checks what the one before it does, and more. */
enum depth {
	EACH_VALUE,
	WHOLE_RUN,
	ON_THIS_MACHINE
};

int cmd_study(int argc, char **argv)
{
	char *program = realpath("/proc/self/exe", NULL);
	char **words = calloc(argc + 2, sizeof(*words));
	int status;

	if (program && words) {
		words[1] = "--program";
		words[2] = program;
		memcpy(words + 3, argv + 1, (argc - 1) * sizeof(*words));
		status = exec_analysis("study", true, argc + 2, words);
	} else {
		record_error("cannot start the study: %m");
		status = report_error(EXIT_FAILURE);
	}
	free(words);
	free(program);
	return status;
}

static int check_run(struct job_request *request, const struct run_flags *given, enum depth depth)
{
	struct tiers tiers;

	if (given->pool_given && request->pool_bytes < POOL_MIN_BYTES)
		return fail("--pool is too small; give at least %s", size_text(POOL_MIN_BYTES).s);
	if (idset_intersects(&request->cpus, &request->injector_cpus))
		return fail(
			"--cpus and --injector-cpus overlap; the injectors need CPUs of their own");
	if (limits_check(&given->limits, 0, true) ||
	    loi_flags_resolve(&given->loi, &request->loi, &request->loi_range))
		return -1;
	if (depth == WHOLE_RUN)
		return 0;
	request->limits.paged = given->limits.paged;
	if (tiers_read(&tiers) || check_local_cpus("--cpus", &request->cpus, &tiers) ||
	    check_local_cpus("--injector-cpus", &request->injector_cpus, &tiers))
		return -1;
	return limits_apply(&given->limits, &tiers, &request->limits);
}

static void put_limits(const struct limit_flags *limits, json_object *answer)
{
	const struct tier_file *tier = &limits->link.tier;

	if (limits->local.is_percent)
		json_put_double(answer, "local_percent", limits->local.percent);
	else if (limits->local.given && limits->local.bytes != NO_LIMIT)
		json_put_u64(answer, "local_bytes", limits->local.bytes);
	if (limits->footprint.bytes)
		json_put_u64(answer, "footprint_bytes", limits->footprint.bytes);
	if (limits->latency.given) {
		json_put_u64(answer, "latency_ns", limits->latency.ns);
		json_put_bool(answer, "latency_is_extra", limits->latency.is_extra);
	}
	if (tier->file.s[0]) {
		json_put_bool(answer, "tier_paged", tier->paged);
		json_put_u64(answer, "tier_latency_ns", tier->latency_ns);
		json_put_u64(answer, "tier_bytes_per_s", tier->bytes_per_s);
	}
}

/* argv[0] is skipped. */
static void answer_flags(int argc, char **argv, enum depth depth, json_object *answer)
{
	struct run run = NEW_RUN;
	struct run_flags given = NEW_RUN_FLAGS;
	unsigned int parts = 0;
	uint64_t time_ns = 0;
	double percent = NAN;
	const struct flag flags[] = {
		FLAG("modes", "PART,...|all", flag_modes, &parts, ""),
		FLAG("time", "TIME", flag_time, &time_ns, ""),
		FLAG("percent", "PCT", flag_percent, &percent, ""),
		RUN_FLAGS(&run, &given),
		{ 0 },
	};
	const struct usage usage = { "tieremu study", "", "", flags, 0 };

	if (parse_flags(&usage, argc, argv) < 0 ||
	    (depth != EACH_VALUE && check_run(&run.request, &given, depth))) {
		json_put_text(answer, "error", last_error());
		return;
	}
	put_limits(&given.limits, answer);
	json_put_u64(answer, "time_ns", time_ns);
	json_put_double(answer, "percent", percent);
}

int cmd_study_check(int argc, char **argv)
{
	int depth;
	const struct flag choice = FLAG("depth", "values|runs|here", flag_choice, &depth, "");
	json_object *result, *answers;

	if (argc < 2 || flag_choice(&choice, argv[1])) {
		record_error("'" STUDY_CHECK_VERB "' is for 'tieremu study' to start; use that");
		return report_error(EXIT_USAGE);
	}
	result = json_object_new_object();
	json_put_text(result, "version", TIEREMU_VERSION);
	answers = json_put_array(result, "answers");
	for (int start = 2, end; start < argc; start = end) {
		for (end = start + 1; end < argc && strcmp(argv[end], "--") != 0;)
			end++;
		answer_flags(end - start, argv + start, depth, json_append_object(answers));
	}
	json_print_and_free(result);
	return EXIT_SUCCESS;
}

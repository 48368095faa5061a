// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "cli/run_flags.h"
#include "cli/verbs.h"
#include "job/saved_selftest.h"
#include "machine/process.h"
#include "selftest/program.h"
#include "selftest/report.h"
#include "selftest/sensitivity.h"

#define QUICK_TRIAL_NS (8 * NS_PER_S)
#define FULL_TRIAL_NS (60 * NS_PER_S)

struct selftest {
	bool full;
	bool as_json;
	/* A list with commas, or NULL. */
	const char *only;
	json_object *report;
};

static bool is_listed(const char *list, const char *name)
{
	return strstr(path(",%s,", list).s, path(",%s,", name).s);
}

static int check_names(const char *list)
{
	struct path copy = path("%s", list), known = { "" };
	char *rest = copy.s;

	for (const struct trial *trial = trials; trial->name; trial++)
		known = path("%s%s%s", known.s, trial == trials ? "" : ",", trial->name);
	for (const char *name; (name = strsep(&rest, ","));)
		if (!is_listed(known.s, name))
			return fail("--only: there is no trial '%.80s'; choose from %s", name,
				    known.s);
	return 0;
}

static int run_trials(const struct selftest *test, struct runner *runner)
{
	for (const struct trial *trial = trials; trial->name; trial++) {
		struct outcome outcome;

		if (test->only ? !is_listed(test->only, trial->name)
			       : trial->only_in_full && !test->full)
			continue;
		if (!runner_can_run(runner, trial)) {
			warning("'%s' is left out, since it takes two local CPUs", trial->name);
			continue;
		}
		if (runner_run(runner, trial, test->full ? 0.6 : 1,
			       test->full ? FULL_TRIAL_NS : QUICK_TRIAL_NS, &outcome))
			return -1;
		report_add(test->report, trial, &outcome, !test->as_json);
	}
	return 0;
}

static int test_patterns(struct selftest test)
{
	struct runner runner;
	sigset_t stops;
	bool passed;
	int result;

	if (need_root("selftest"))
		return report_error(EXIT_FAILURE);
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	sigaddset(&stops, SIGPIPE);
	sigprocmask(SIG_BLOCK, &stops, NULL);

	result = runner_open(&runner);
	if (!result) {
		test.report = report_begin(&runner.tiers, !test.as_json);
		result = run_trials(&test, &runner);
	}
	runner_close(&runner);
	if (result)
		return report_error(EXIT_FAILURE);

	passed = report_end(test.report, !test.as_json);
	if (test.as_json)
		json_print(test.report);
	result = test.only ? 0 : save_selftest(test.report);
	json_object_put(test.report);
	return result ? report_error(EXIT_FAILURE) : passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check_usage(const struct selftest *test, bool has_command, bool for_command)
{
	if (has_command && (test->full || test->only))
		return fail("--full and --only choose among the built-in patterns; leave them out");
	if (!has_command && for_command)
		return fail(
			"all flags but --full, --only and --json are for a program; give one after --");
	return test->only ? check_names(test->only) : 0;
}

int cmd_selftest(int argc, char **argv)
{
	struct run run = NEW_RUN;
	struct run_flags given = NEW_RUN_FLAGS;
	struct selftest test = { 0 };
	bool for_command = false, for_link = false;
	const char *out = NULL;
	uint64_t rounds = 0;
	const struct flag flags[] = {
		FLAG("full", NULL, flag_switch, &test.full, "more trials, and narrower intervals"),
		FLAG("only", "NAME,...", flag_text, &test.only,
		     "these trials alone; saves nothing"),
		FLAG("out", "DIR", flag_text, &out, "keep CMD's runs, for 'run --calibration'",
		     .given = &for_command),
		FLAG("repeat", "N", flag_count, &rounds,
		     "rounds of CMD's three runs (default: 3 to 40, as the noise calls for)",
		     .min = 2, .max = MAX_ROUNDS, .given = &for_command),
		FLAG("cpus", "LIST", flag_list, &run.request.cpus,
		     "CMD's CPUs (default: the local ones)", .given = &for_command),
		FLAG("for-loi", NULL, flag_switch, &given.for_loi,
		     "leave out the CPUs that --loi gives the injectors", .given = &for_command),
		FLAG("injector-cpus", "LIST", flag_list, &run.request.injector_cpus,
		     "with --for-loi, those CPUs", .given = &for_command),
		FLAG("sensor", SENSOR_CHOICES, flag_choice, &given.sensor,
		     "what counts CMD's accesses (default: as 'up' chose)", .given = &for_command),
		FLAG("for-link", NULL, flag_switch, &for_link,
		     "take the sensor of runs with a modelled link", .given = &for_command),
		FLAG("thp", THP_CHOICES, flag_choice, &given.thp, THP_HELP, .given = &for_command),
		OK_STATUS_FLAG(&run, .given = &for_command),
		FLAG("json", NULL, flag_switch, &test.as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu selftest", "[FLAGS] [-- CMD...]",
		"Measures asked against achieved on this machine, in about two minutes, and says which\n"
		"patterns to trust. Later results carry the error. Exits 1 if a target is missed.\n\n"
		"With CMD, it runs that all local, all really remote, and with the difference emulated,\n"
		"and prints the real slowdown beside the emulated one. That needs only the rights of 'run'.",
		flags, OPERANDS_COMMAND
	};
	int first = parse_flags(&usage, argc, argv);

	if (first >= 0 && first < argc && strcmp(argv[first - 1], "--") != 0)
		first = fail("unexpected argument '%s'; put a command after --", argv[first]);
	if (first < 0 || check_usage(&test, first < argc, for_command))
		return report_error(EXIT_USAGE);
	if (first == argc)
		return test_patterns(test);
	if (given.thp == THP_AUTO)
		given.thp = THP_SENSOR;
	if (for_link && given.sensor == SENSOR_AUTO && !counters_can_load_link())
		given.sensor = SENSOR_PAGETABLE;
	if (run_prepare(&run, &given, argv + first))
		return report_error(EXIT_RUN_FAILED);
	if (run.rank.count > 1)
		return give_up(
			EXIT_RUN_FAILED,
			"ranks cannot each test themselves; run one task, and start mpirun under selftest");
	return selftest_program(&run, rounds, out, test.as_json);
}

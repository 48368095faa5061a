// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "cli/run_attach.h"
#include "cli/verbs.h"
#include "job/program.h"
#include "recorders/profile/profile.h"

/*
 * Each is the first again, but with other counters and no folder. Returns the status to exit with.
 */
static int run_later_passes(struct run *first, const struct run *settings, off_t input)
{
	for (int pass = 1; pass < profile_passes(first->profile); pass++) {
		struct run run = *settings;
		int status;

		run.out = NULL;
		run.request.link = LINK_NONE;
		profile_next_pass(first->profile, &run);
		if (pass == 1 || input >= 0)
			rewind_input(input);
		status = run_job(&run);
		run_release(&run);
		first->interrupted = run.interrupted;
		if (run_ended_well(&run, status))
			continue;
		/* One that could not be set up costs only its own figures. */
		if (run.interrupted || (status && (run.finished || status != EXIT_RUN_FAILED)))
			return status;
		if (status)
			profile_lose_pass(first->profile, last_error());
	}
	return 0;
}

static int run_passes(struct run *run)
{
	off_t input = lseek(STDIN_FILENO, 0, SEEK_CUR);
	const struct run settings = *run;
	int status = run_job(run);

	if (!run->finished)
		return status;
	if (run_ended_well(run, status))
		status = run_later_passes(run, &settings, input) ?: status;
	profile_finish(run->profile, run);
	return run_report(run, status);
}

static int choose_target(struct run *run, struct run_flags *flags, char **command)
{
	run->command = command;
	if (!asks_to_attach(flags))
		return run->duration_ns
			       ? fail("--duration goes with --pid or --cgroup; leave it out")
			       : 0;
	if (command[0])
		return fail("give either a command, or what to attach");
	return attach_check(run, flags) ?: attach_name_command(run, flags);
}

int cmd_profile(int argc, char **argv)
{
	struct run run = NEW_RUN;
	struct run_flags given = NEW_RUN_FLAGS;
	const char *events = NULL;
	unsigned int parts = 0;
	const struct flag flags[] = {
		FLAG("modes", "PART,...|all", flag_modes, &parts,
		     "of footprint, traffic, heat, sites, stalls (the default), prefetch, camat"),
		FLAG("events", "FILE", flag_text, &events,
		     "the events to count (default: this CPU's)"),
		OK_STATUS_FLAG(&run),
		ATTACH_FLAGS(&run, &given),
		RUN_FLAGS(&run, &given),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu profile", "[FLAGS] --out DIR (-- CMD... | --pid PID | --cgroup PATH)",
		"Runs CMD as 'run' does, and says where its memory and its accesses go: in all, for\n"
		"each phase, and for each large object. With no module or no root, it gives what it\n"
		"can. prefetch and camat may run CMD again, and say so first.",
		flags, OPERANDS_COMMAND
	};
	int first = parse_flags(&usage, argc, argv), status;

	if (first < 0 || choose_target(&run, &given, argv + first))
		return report_error(EXIT_RUN_FAILED);
	run.profile = profile_new(parts, events);
	if (given.dry_run)
		status = run_dry(&run, &given, run.command);
	else if (run_prepare(&run, &given, run.command) || profile_plan(run.profile, &run))
		status = report_error(EXIT_RUN_FAILED);
	else
		status = run_measure_footprint(&run, &given) ?: run_passes(&run);
	run_release(&run);
	profile_free(run.profile);
	return status;
}

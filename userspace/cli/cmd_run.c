// SPDX-License-Identifier: MIT
#include "cli/run_flags.h"
#include "cli/verbs.h"

int cmd_run(int argc, char **argv)
{
	struct run run = NEW_RUN;
	struct run_flags given = NEW_RUN_FLAGS;
	const struct flag flags[] = { RUN_FLAGS(&run, &given), { 0 } };
	const struct usage usage = {
		"tieremu run", "[FLAGS] -- CMD...",
		"Runs CMD as one job, and prints what was asked beside what was achieved, on standard\n"
		"error. Start it without sudo: it calls sudo itself, for a helper. Returns CMD's\n"
		"status, or 125 for a failure of its own.",
		flags, OPERANDS_COMMAND
	};
	int first = parse_flags(&usage, argc, argv), status;

	if (first >= 0 && given.dry_run)
		return run_dry(&run, &given, argv + first);
	if (first < 0 || run_prepare(&run, &given, argv + first))
		return report_error(EXIT_RUN_FAILED);
	status = run_measure_footprint(&run, &given) ?: run_job(&run);
	if (run.finished)
		status = run_report(&run, status);
	run_release(&run);
	return status;
}

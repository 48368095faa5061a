// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "cli/verbs.h"
#include "machine/journal.h"
#include "machine/lease.h"
#include "machine/process.h"

static int detach(const char *name)
{
	struct lease lease;

	if (need_root("detach") || job_need(name) || state_lock())
		return -1;
	lease_read(name, &lease);
	if (lease_need_owner(&lease))
		return -1;
	if (lease_is_held(&lease))
		return fail(
			"'%s' belongs to a tieremu that is recording it, and ends with that; lift its limits with 'tieremu set'",
			name);
	return lease_end(&lease, false);
}

int cmd_detach(int argc, char **argv)
{
	const struct flag flags[] = { { 0 } };
	const struct usage usage = {
		"tieremu detach", "NAME",
		"Ends a job. Its processes run on, and their pages stay where they are.", flags, 1
	};
	int first = parse_flags(&usage, argc, argv);

	if (first == argc)
		record_error("give the job's name; 'tieremu status' lists the jobs");
	if (first < 0 || first == argc || job_check_name(argv[first]))
		return report_error(EXIT_USAGE);
	return detach(argv[first]) ? report_error(EXIT_FAILURE) : EXIT_SUCCESS;
}

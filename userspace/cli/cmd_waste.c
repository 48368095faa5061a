// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cli/limit_flags.h"
#include "cli/verbs.h"
#include "job/describe.h"
#include "machine/job.h"
#include "machine/journal.h"
#include "machine/process.h"

static int check_usage(const struct limit_flags *asked, const char *operand)
{
	if (operand && strcmp(operand, "off") != 0)
		return fail("unexpected argument '%s'; give --leave SIZE, or off", operand);
	if (asked->local.given == !!operand)
		return fail("give either --leave SIZE, or off");
	return limits_check(asked, 0, false);
}

static int check_unused(void)
{
	glob_t jobs OWNED_GLOB = { 0 };

	job_list(&jobs);
	for (size_t i = 0; i < jobs.gl_pathc; i++)
		if (job_is_tiered(jobs.gl_pathv[i]))
			return fail(
				"waste is the cap of '%s', under --policy kernel; wait for that",
				jobs.gl_pathv[i]);
	return 0;
}

int cmd_waste(int argc, char **argv)
{
	struct limits limits = NO_LIMITS;
	struct limit_flags asked = { 0 };
	bool as_json = false;
	const struct flag flags[] = {
		FLAG("leave", "SIZE|PCT%", flag_share, &asked.local,
		     "the local memory to leave usable"),
		FLAG("footprint", "SIZE|DIR", flag_footprint, &asked.footprint,
		     "what a percentage is of; DIR is an earlier result"),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu waste", "--leave SIZE|PCT% [FLAGS] | off",
		"Takes all other local memory out of use, for every process on the machine.\n"
		"This drops the local tier's page cache.",
		flags, 1
	};
	int first = parse_flags(&usage, argc, argv);
	struct tiers tiers;
	struct waste waste;

	if (first < 0 || check_usage(&asked, argv[first]))
		return report_error(EXIT_USAGE);
	if (need_root("waste") || tiers_read(&tiers) || limits_apply(&asked, &tiers, &limits) ||
	    state_lock() || check_unused() || waste_set(limits.local_bytes) || waste_read(&waste))
		return report_error(EXIT_FAILURE);

	if (as_json) {
		json_object *object = json_object_new_object();

		waste_to_json(&waste, object);
		json_print_and_free(object);
	} else {
		print_waste(stdout, &waste);
	}
	return EXIT_SUCCESS;
}

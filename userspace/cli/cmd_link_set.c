// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/error.h"
#include "cli/verbs.h"
#include "cli/link_flags.h"
#include "job/describe.h"
#include "machine/journal.h"
#include "machine/process.h"

int cmd_link_set(int argc, char **argv)
{
	struct link_flags asked = { 0 };
	bool as_json = false;
	const struct flag flags[] = {
		LINK_FLAGS(&asked, "take the bandwidth, curve and peaks from a tier file"),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu link set", "--bandwidth RATE|max [FLAGS]",
		"Changes the modelled link, for the jobs that run and those to come. 'max' turns it off.",
		flags, 0
	};
	struct link_model model;
	struct link_load load;
	struct tiers tiers;

	if (parse_flags(&usage, argc, argv) < 0 || link_flags_resolve(&asked, &model))
		return report_error(EXIT_USAGE);
	if (!model.bytes_per_s)
		return give_up(EXIT_USAGE,
			       "no bandwidth to set; give --bandwidth, or a --tier that has one");
	if (need_root("link set") || tiers_read(&tiers) || state_lock() || link_model_set(&model) ||
	    link_model_read(&model, &load))
		return report_error(EXIT_FAILURE);

	if (as_json) {
		json_object *object = json_object_new_object();

		link_model_to_json(&model, object);
		json_print_and_free(object);
	} else {
		print_link(stdout, &model, &load);
	}
	return EXIT_SUCCESS;
}

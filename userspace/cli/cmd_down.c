// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "cli/verbs.h"
#include "machine/lease.h"
#include "machine/machine.h"
#include "machine/process.h"

static int take_down(bool force)
{
	struct idset taken, online, present, missing;

	read_idset(TIEREMU_CONFIGFS "/offline_cpus", &taken);
	if (lease_end_all(force) || machine_undo())
		return -1;
	/* Loaded by hand, so not in the journal. */
	if (module_loaded() && (journal_add(UNDO_MODULE, "tieremu", NULL) || machine_undo()))
		return -1;

	read_idset("/sys/devices/system/cpu/online", &online);
	read_idset("/sys/devices/system/cpu/present", &present);
	/* One that firmware has ejected since is no longer there to bring back. */
	taken = idset_and(&taken, &present);
	missing = idset_minus(&taken, &online);
	if (idset_count(&missing))
		return fail("CPU %s did not come back; see dmesg, and try 'chcpu -e %s'",
			    idset_text(&missing).s, idset_text(&missing).s);
	return 0;
}

int cmd_down(int argc, char **argv)
{
	bool force = false, was_up;
	const struct flag flags[] = {
		FLAG("force", NULL, flag_switch, &force,
		     "kill the programs of runs that are under way"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu down", "[--force]",
		"Ends every job and undoes 'up', also after a crash. Attached processes run on.",
		flags, 0
	};

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	if (need_root("down") || (force ? state_lock() : lease_lock_when_settled()))
		return report_error(EXIT_FAILURE);
	was_up = module_loaded() || journal_length();
	if (take_down(force))
		return report_error(EXIT_FAILURE);
	/* No more than that: what could not be put back has had a warning, if it can be known. */
	puts(was_up ? "tieremu is down." : "tieremu was not up; nothing was changed.");
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/verbs.h"
#include "helper/server.h"
#include "helper/step_protocol.h"
#include "machine/process.h"

static const struct verb {
	const char *name;
	int (*run)(int argc, char **argv);
	/* NULL if it is not for users. */
	const char *about;
} verbs[] = {
	{ "doctor", cmd_doctor, "say what this machine can do, and how to mend the rest" },
	{ "up", cmd_up, "load the module, and make the remote tier" },
	{ "run", cmd_run, "run a program with a local cap, a latency and interference" },
	{ "profile", cmd_profile, "run a program, and say where its memory and its accesses go" },
	{ "predict", cmd_predict,
	  "predict a program's time at another latency, from one run's counts" },
	{ "study", cmd_study, "sweep local memory, latency and interference, and end in a report" },
	{ "report", cmd_reader, "turn result folders into a table and a page" },
	{ "attach", cmd_attach, "put the same limits on a running process or a cgroup" },
	{ "set", cmd_set, "change a live job" },
	{ "detach", cmd_detach, "lift the limits again" },
	{ "status", cmd_status, "show the tiers and the jobs" },
	{ "waste", cmd_waste, "leave only so much local memory usable, node-wide" },
	{ "measure", cmd_measure, "time the latency and bandwidth of each tier" },
	{ "selftest", cmd_selftest,
	  "measure the emulation's error here, or calibrate it for a program" },
	{ "link", cmd_link, "record or read the traffic between the sockets, or model a link" },
	{ "classify", cmd_classify, "say from its major faults whether a program suits paging" },
	{ "survey", cmd_reader, "say from sacct's records what a pool would save" },
	{ "fam", cmd_fam, "model what access control on a shared fabric costs" },
	{ "down", cmd_down, "undo 'up'" },
	{ HELPER_VERB, helper_main, NULL },
	{ STEP_VERB, cmd_slurm_step, NULL },
};

static void print_help(FILE *stream)
{
	fputs("usage: tieremu VERB [FLAGS]\n\nShows how a program behaves on disaggregated memory.\n\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (verbs[i].about)
			fprintf(stream, "  %-9s %s\n", verbs[i].name, verbs[i].about);
	fputs("\nEach takes --help.\n", stream);
}

/* A file that a flag names is opened as the caller. These two take none, and see more as root. */
static int start(const struct verb *verb, int argc, char **argv)
{
	if (verb->run != cmd_doctor && verb->run != cmd_status && read_as_caller())
		return report_error(EXIT_FAILURE);
	return verb->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
	if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 ||
	    strcmp(argv[0], "help") == 0) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[0], "--version") == 0) {
		puts("tieremu " TIEREMU_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (strcmp(argv[0], verbs[i].name) == 0)
			return start(&verbs[i], argc, argv);
	return give_up(EXIT_USAGE, "unknown verb '%s'; see 'tieremu --help'", argv[0]);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) && !status)
		return give_up(EXIT_FAILURE, "cannot write the output: %m");
	return status;
}

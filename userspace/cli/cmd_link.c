// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "cli/verbs.h"

static const char help[] = "usage: tieremu link record|parse|set [FLAGS]\n"
			   "\n"
			   "Traffic on the interconnect between the sockets.\n"
			   "\n"
			   "  record   capture it with perf or Intel PCM, into a folder\n"
			   "  parse    turn a file of PCM or 'perf stat' into tidy rows\n"
			   "  set      change the modelled link's bandwidth and curve\n"
			   "\n"
			   "Each takes --help.\n";

int cmd_link(int argc, char **argv)
{
	if (argc < 2)
		return give_up(EXIT_USAGE, "'link' needs a verb; give record, parse or set");
	if (strcmp(argv[1], "record") == 0)
		return cmd_link_record(argc - 1, argv + 1);
	if (strcmp(argv[1], "set") == 0)
		return cmd_link_set(argc - 1, argv + 1);
	if (strcmp(argv[1], "parse") == 0)
		return exec_analysis("link", false, argc, argv);
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	return give_up(EXIT_USAGE, "'%s' is not a verb of 'link'; give record, parse or set",
		       argv[1]);
}

// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/verbs.h"

int cmd_classify(int argc, char **argv)
{
	bool has_command = false;

	for (int i = 1; i < argc; i++)
		has_command |= strcmp(argv[i], "--") == 0;
	return exec_analysis_with_runs("classify", has_command, argc, argv);
}

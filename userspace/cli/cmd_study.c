// SPDX-License-Identifier: MIT
#include "cli/verbs.h"

int cmd_study(int argc, char **argv)
{
	return exec_analysis_with_runs("study", true, argc, argv);
}

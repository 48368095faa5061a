// SPDX-License-Identifier: MIT
#include "cli/verbs.h"

int cmd_survey(int argc, char **argv)
{
	return exec_analysis("survey", false, argc, argv);
}

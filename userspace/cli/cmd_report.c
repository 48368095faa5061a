// SPDX-License-Identifier: MIT
#include "cli/verbs.h"

int cmd_report(int argc, char **argv)
{
	return exec_analysis("report", false, argc, argv);
}

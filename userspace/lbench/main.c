// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lbench/commands.h"

int main(int argc, char **argv)
{
	bool calibrate = argc > 1 && strcmp(argv[1], "calibrate") == 0;
	int status = calibrate ? lbench_calibrate(argc - 1, argv + 1) : lbench_inject(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		return give_up(EXIT_FAILURE, "cannot write the figures: %m");
	return status;
}

// SPDX-License-Identifier: MIT
#include "patterns/workload.h"

int main(int argc, char **argv)
{
	const struct workload gups = { PATTERN_UPDATE, "tieremu-gups",
				       "Updates random words, with misses that overlap.", "update",
				       LINE_BYTES };

	return workload_main(&gups, argc, argv);
}

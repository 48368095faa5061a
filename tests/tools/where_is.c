// SPDX-License-Identifier: MIT
/* Asks the kernel where each page of another process's anonymous mappings is: where_is PID */
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/files.h"
#include "base/options.h"
#include "base/tiers.h"
#include "base/units.h"

#define PAGE_BYTES 4096
#define BATCH 512

static void count(pid_t pid, unsigned long start, unsigned long end, const struct tiers *tiers,
		  double mib[2])
{
	while (start < end) {
		int nodes[BATCH], found = 0;
		void *pages[BATCH];

		for (; found < BATCH && start < end; start += PAGE_BYTES)
			pages[found++] = (void *)start;
		if (move_pages(pid, found, pages, NULL, nodes, 0))
			abort();
		while (found--)
			if (nodes[found] >= 0)
				mib[idset_has(&tiers->remote_nodes, nodes[found])] +=
					(double)PAGE_BYTES / MIB;
	}
}

int main(int argc, char **argv)
{
	unsigned long start, end, inode;
	double mib[2] = { 0 };
	struct tiers tiers;
	uint64_t pid;

	if (argc != 2 || parse_count(argv[1], 1, INT32_MAX, &pid) || tiers_read(&tiers))
		return report_error(EXIT_USAGE);
	for_each_line(line, path("/proc/%d/maps", (int)pid).s)
		if (sscanf(line.text, "%lx-%lx rw%*s %*x %*s %lu", &start, &end, &inode) == 3 &&
		    !inode)
			count(pid, start, end, &tiers, mib);
	printf("{\"local_mib\": %.2f, \"remote_mib\": %.2f}\n", mib[0], mib[1]);
	return EXIT_SUCCESS;
}

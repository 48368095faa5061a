// SPDX-License-Identifier: MIT
/*
 * Fills an array from its start, and then updates random pages of one part after another. For each
 * part it prints where the pages were, by move_pages(2). It fails if an update was lost.
 */
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/seeded.h"
#include "base/tiers.h"
#include "base/units.h"

#define PAGE_WORDS 512
#define MIB_PAGES 256
#define LOOK_NS NS_PER_S

static struct tiers tiers;
static uint64_t *array, mib = 256, limit_ns = 30 * NS_PER_S, updates;
static bool until_local;

/* Counts in @seen each page that is local. */
static void look(uint8_t *seen, uint64_t from, uint64_t to)
{
	for (uint64_t at = from; at < to; at++) {
		void *pages[MIB_PAGES];
		int nodes[MIB_PAGES];

		for (int i = 0; i < MIB_PAGES; i++)
			pages[i] = &array[(at * MIB_PAGES + i) * PAGE_WORDS];
		move_pages(0, MIB_PAGES, pages, NULL, nodes, 0);
		for (int i = 0; i < MIB_PAGES; i++)
			seen[at * MIB_PAGES + i] +=
				nodes[i] >= 0 && idset_has(&tiers.local_nodes, nodes[i]);
	}
}

/* One look would count both a page that left during it, and the one that took its place. */
static double local_mib(uint64_t from, uint64_t to)
{
	uint8_t *seen = allocate(to, MIB_PAGES);
	uint64_t local = 0;

	look(seen, from, to);
	look(seen, from, to);
	for (uint64_t page = 0; page < to * MIB_PAGES; page++)
		local += seen[page] == 2;
	free(seen);
	return (double)local / MIB_PAGES;
}

static void update_for(uint64_t ns, uint64_t from, uint64_t to)
{
	for (uint64_t end = now_ns() + ns; updates % 1024 || now_ns() < end; updates++) {
		uint64_t random = seeded(1, updates);
		uint64_t page = from * MIB_PAGES + (random >> 16) % ((to - from) * MIB_PAGES);

		array[page * PAGE_WORDS + 1 + random % (PAGE_WORDS - 1)]++;
	}
}

static void heat(uint64_t from, uint64_t to)
{
	double first = local_mib(from, to) / (to - from), share = first, most = 0;
	uint64_t start = now_ns(), before = updates, looks = 0;

	while (now_ns() - start < limit_ns && !(until_local && share >= 0.9)) {
		update_for(LOOK_NS, from, to);
		looks++;
		share = local_mib(from, to) / (to - from);
		most = MAX(most, local_mib(0, mib));
	}
	printf("{\"first_share\": %.3f, \"share\": %.3f, \"seconds\": %.1f, \"most_local_mib\": %.2f, \"updates_per_s\": %.0f}\n",
	       first, share, (now_ns() - start) / 1e9, most,
	       looks ? (double)(updates - before) / looks : 0);
	fflush(stdout);
}

static bool is_intact(void)
{
	uint64_t sum = 0;

	for (uint64_t page = 0; page < mib * MIB_PAGES; page++) {
		if (array[page * PAGE_WORDS] != seeded(2, page))
			return false;
		for (int word = 1; word < PAGE_WORDS; word++)
			sum += array[page * PAGE_WORDS + word];
	}
	return sum == updates;
}

int main(int argc, char **argv)
{
	const struct flag flags[] = {
		FLAG("mib", "N", flag_count, &mib, "of the array", .min = 1, .max = 1 << 20),
		FLAG("time", "TIME", flag_time, &limit_ns, "for each part"),
		FLAG("until-local", NULL, flag_switch, &until_local, "or until it is 90% local"),
		{ 0 },
	};
	const struct usage usage = { "hot_set", "[FLAGS] FROM-TO...", "Each part is in MiB.", flags,
				     16 };
	int first = parse_flags(&usage, argc, argv);

	if (first < 0 || tiers_read(&tiers))
		return report_error(EXIT_USAGE);
	array = mmap(NULL, mib * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (uint64_t page = 0; page < mib * MIB_PAGES; page++)
		array[page * PAGE_WORDS] = seeded(2, page);
	for (int i = first; i < argc; i++) {
		char *dash;
		uint64_t from = strtoull(argv[i], &dash, 10);

		heat(from, strtoull(dash + 1, NULL, 10));
	}
	return is_intact() ? EXIT_SUCCESS : give_up(EXIT_FAILURE, "an update was lost");
}

// SPDX-License-Identifier: MIT
#include "mapped/inherited.h"

#include <fcntl.h>
#include <inttypes.h>
#include <numaif.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/process.h"
#include "mapped/charges.h"

#define LOOK_NS (100 * NS_PER_MS)
#define RECOUNT_NS (2 * NS_PER_S)
/* It rests for so many times as long as a count took: while the pages change, and else. */
#define CHANGING_PAUSE 4
#define STEADY_PAUSE 100
#define SLACK_BYTES (256 * KIB)
/* A bit for each frame, in blocks that are made as they are needed: 64 GiB each, of 4 PiB. */
#define BLOCK_FRAMES (1ULL << 24)
#define BLOCKS (1 << 16)

struct count {
	struct tiers tiers;
	struct charges charges;
	/* The frames with several mappings that have been met. */
	uint8_t **met;
	uint64_t local_pages;
	uint64_t remote_pages;
};

/* The mover holds its signals back, and a sparse mapping of terabytes takes a minute. */
static bool is_told_to_stop(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTERM);
}

static bool meet(struct count *count, uint64_t frame)
{
	uint8_t **block = &count->met[frame / BLOCK_FRAMES % BLOCKS];
	bool is_new;

	*block = *block ?: allocate(BLOCK_FRAMES / NBBY, 1);
	is_new = !isset(*block, frame % BLOCK_FRAMES);
	setbit(*block, frame % BLOCK_FRAMES);
	return is_new;
}

/* In a private mapping of a file, only the copies are the process's. */
static void count_batch(struct count *count, pid_t pid, int pagemap, uint64_t start, uint64_t end,
			bool with_files)
{
	uint64_t entries[BATCH_PAGES];
	ssize_t bytes = pread(pagemap, entries, (end - start) / SMALL_PAGE_BYTES * sizeof(*entries),
			      start / SMALL_PAGE_BYTES * sizeof(*entries));
	int nodes[BATCH_PAGES], found = 0;
	void *pages[BATCH_PAGES];

	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(*entries); i++)
		if (entries[i] & PRESENT && (with_files || !(entries[i] & OF_FILE)) &&
		    (entries[i] & EXCLUSIVE || meet(count, entries[i] & FRAME)) &&
		    !charges_has(&count->charges, entries[i] & FRAME))
			pages[found++] = (void *)(start + i * SMALL_PAGE_BYTES);
	if (!found || move_pages(pid, found, pages, NULL, nodes, 0))
		return;
	while (found--)
		if (nodes[found] >= 0)
			++*(idset_has(&count->tiers.local_nodes, nodes[found])
				    ? &count->local_pages
				    : &count->remote_pages);
}

static int count_process(pid_t pid, void *context)
{
	FILE *maps OWNED_FILE = fopen(path("/proc/%d/maps", pid).s, "re");
	int pagemap = open(path("/proc/%d/pagemap", pid).s, O_RDONLY | O_CLOEXEC);

	for_each_line(line, path("/proc/%d/numa_maps", pid).s) {
		uint64_t start = strtoull(line.text, NULL, 16), end = start;

		/* The mover counts hugetlbfs, and a mapping with no pages may be terabytes long. */
		if (maps && mapping_is_footprint(line.text) && !strstr(line.text, " huge ") &&
		    strstr(line.text, " kernelpagesize_kB="))
			end = mapping_end(maps, start);
		for (; start < end && !is_told_to_stop(); start += BATCH_PAGES * SMALL_PAGE_BYTES)
			count_batch(context, pid, pagemap, start,
				    MIN(end, start + BATCH_PAGES * SMALL_PAGE_BYTES),
				    !strstr(line.text, " anon="));
	}
	close(pagemap);
	return 0;
}

static int recount(const struct lease *lease)
{
	struct count count = { 0 };

	if (tiers_read(&count.tiers))
		return -1;
	count.met = allocate(BLOCKS, sizeof(*count.met));
	charges_open(&count.charges, lease->cgroup.s);
	cgroup_for_each_pid(lease->cgroup.s, count_process, &count);
	charges_close(&count.charges);
	for (int i = 0; i < BLOCKS; i++)
		free(count.met[i]);
	free(count.met);
	if (is_told_to_stop())
		return fail("the count was stopped");
	return lease_check_current(lease)
		       ?: job_write_inherited(lease->name, count.local_pages * SMALL_PAGE_BYTES,
					      count.remote_pages * SMALL_PAGE_BYTES);
}

int inherited_shrink(const struct lease *lease, struct shrinkage *outcome)
{
	struct task head;

	if ((lease->attached && recount(lease)) || lease_check_current(lease) ||
	    job_shrink(lease->name, outcome) ||
	    (outcome->moved_bytes && job_inherited_bytes(lease->name) && recount(lease)))
		return -1;
	if (lease->head && (task_of_pid(lease->head, &head) || !head.has_memory))
		return fail("process %d ended while it was being attached; choose one that runs on",
			    lease->head);
	return 0;
}

static int add_resident(pid_t pid, void *sum)
{
	struct task task;

	if (!task_of_pid(pid, &task))
		*(int64_t *)sum += task.resident_bytes;
	return 0;
}

/* It changes with the inherited pages, and at a fork; and costs no walk. */
static int64_t surplus_bytes(const struct lease *lease, uint64_t inherited_bytes)
{
	struct job_stats stats = { 0 };
	int64_t resident = 0;

	cgroup_for_each_pid(lease->cgroup.s, add_resident, &resident);
	job_read_stats(lease->name, &stats);
	return resident - (int64_t)(stats.local_bytes + stats.remote_bytes - inherited_bytes);
}

void inherited_follow(const struct lease *lease, struct inheritance *inheritance)
{
	uint64_t start = now_ns(), bytes, took;
	int64_t surplus;

	if (start < inheritance->look_ns)
		return;
	bytes = job_inherited_bytes(lease->name);
	surplus = bytes ? surplus_bytes(lease, bytes) : 0;
	if (bytes &&
	    (start > inheritance->recount_ns ||
	     (uint64_t)llabs(surplus - inheritance->surplus_bytes) > bytes / 100 + SLACK_BYTES)) {
		recount(lease);
		inheritance->surplus_bytes = surplus;
		inheritance->recount_ns =
			start + MAX(STEADY_PAUSE * (now_ns() - start), RECOUNT_NS);
	}
	took = now_ns() - start;
	inheritance->look_ns = start + took + MAX(CHANGING_PAUSE * took, LOOK_NS);
}

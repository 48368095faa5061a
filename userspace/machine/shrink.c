// SPDX-License-Identifier: MIT
#include "machine/shrink.h"

#include <fcntl.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "machine/cgroup.h"
#include "machine/job.h"
#include "machine/process.h"

#define PAGE_BYTES 4096
/* One huge page, which moves whole: the cap is then undershot by less than that. */
#define BATCH_PAGES 512
#define BATCH_BYTES (BATCH_PAGES * PAGE_BYTES)
#define DONE 1

struct shrink {
	const char *name;
	struct tiers tiers;
	struct limits limits;
	uint64_t excess_pages;
	/* The module's count lags for inherited pages, so those that are seen to move are taken
	 * off. */
	uint64_t most_excess_pages;
	/* Mappings with fewer local pages are passed over. */
	uint64_t least_pages;
	int target_node;
	/* Leaves bound pages, and those that another process maps too, where they are. */
	bool gently;
	uint64_t bound_pages;
	/* NULL if every page may move. */
	const struct sharers *sharers;
};

static int read_excess(struct shrink *shrink, uint64_t *capped_bytes)
{
	uint64_t cap = shrink->limits.local_bytes;
	struct job_stats stats;

	if (job_read_stats(shrink->name, &stats))
		return -1;
	*capped_bytes = stats.capped_bytes;
	shrink->excess_pages = MIN((stats.capped_bytes - MIN(stats.capped_bytes, cap)) / PAGE_BYTES,
				   shrink->most_excess_pages);
	return 0;
}

/* Of the @count pages from @start, last first. */
static void read_entries(pid_t pid, uintptr_t start, uint64_t count, uint64_t *entries)
{
	int pagemap = open(path("/proc/%d/pagemap", pid).s, O_RDONLY | O_CLOEXEC);
	uint64_t rising[BATCH_PAGES] = { 0 };

	if (pread(pagemap, rising, count * sizeof(*rising), start / PAGE_BYTES * sizeof(*rising)) <
	    0)
		memset(rising, 0, sizeof(rising));
	close(pagemap);
	for (uint64_t i = 0; i < count; i++)
		entries[i] = rising[count - 1 - i];
}

/*
 * On Linux 6.1, move_pages() overlooks a page that NUMA balancing marked before it was a job's. An
 * access takes the mark off. Returns whether it met one among @pages.
 */
static bool unmark(pid_t pid, void **pages, const uint64_t *entries, const int *status,
		   uint64_t count)
{
	struct iovec places[BATCH_PAGES];
	char bytes[BATCH_PAGES];
	uint64_t marked = 0;

	for (uint64_t i = 0; i < count; i++)
		if (status[i] < 0 && entries[i] & PRESENT)
			places[marked++] = (struct iovec){ pages[i], 1 };
	return marked &&
	       process_vm_readv(pid, &(struct iovec){ bytes, marked }, 1, places, marked, 0) > 0;
}

static uint64_t count_local(const struct shrink *shrink, const int *nodes, uint64_t count)
{
	uint64_t local = 0;

	while (count--)
		local += nodes[count] >= 0 && idset_has(&shrink->tiers.local_nodes, nodes[count]);
	return local;
}

/* Returns how many pages from @start to @end it found local. */
static uint64_t move_batch(struct shrink *shrink, pid_t pid, uintptr_t start, uintptr_t end,
			   bool is_footprint)
{
	int status[BATCH_PAGES], targets[BATCH_PAGES];
	int flags = shrink->gently ? MPOL_MF_MOVE : MPOL_MF_MOVE_ALL;
	uint64_t entries[BATCH_PAGES], count = 0, chosen = 0, local, unused;
	void *pages[BATCH_PAGES], *leaving[BATCH_PAGES];

	for (uintptr_t address = end; address > start; address -= PAGE_BYTES)
		pages[count++] = (void *)(address - PAGE_BYTES);
	read_entries(pid, start, count, entries);
	if (move_pages(pid, count, pages, NULL, status, 0) ||
	    (unmark(pid, pages, entries, status, count) &&
	     move_pages(pid, count, pages, NULL, status, 0)))
		return 0;
	local = count_local(shrink, status, count);

	shrink->target_node = idset_next(&shrink->tiers.remote_nodes, shrink->target_node);
	if (shrink->target_node < 0)
		shrink->target_node = idset_next(&shrink->tiers.remote_nodes, -1);
	for (uint64_t i = 0; i < count && chosen < shrink->excess_pages; i++) {
		if (count_local(shrink, &status[i], 1) &&
		    !(shrink->sharers && sharers_has_outsider(shrink->sharers, entries[i]))) {
			leaving[chosen] = pages[i];
			targets[chosen++] = shrink->target_node;
		}
	}
	if (!chosen || move_pages(pid, chosen, leaving, targets, status, flags) < 0)
		return 0;
	/* Some may be pinned, and a huge page moves whole. */
	if (is_footprint && !move_pages(pid, count, pages, NULL, status, 0))
		shrink->most_excess_pages -=
			MIN(shrink->most_excess_pages,
			    local - MIN(local, count_local(shrink, status, count)));
	return read_excess(shrink, &unused) ? 0 : local;
}

static bool is_bound(const char *line)
{
	return strncmp(strchrnul(line, ' '), " bind:", 6) == 0;
}

/* The local pages in a line of numa_maps, if they are of a kind that the cap counts. */
static uint64_t capped_pages(const struct shrink *shrink, const char *line)
{
	return shrink->limits.count_page_cache || mapping_is_footprint(line)
		       ? mapping_pages(line, &shrink->tiers.local_nodes)
		       : 0;
}

/* From the top of each mapping down: under first touch, those pages would have been remote. */
static int shrink_process(pid_t pid, void *context)
{
	FILE *maps OWNED_FILE = fopen(path("/proc/%d/maps", pid).s, "re");
	struct shrink *shrink = context;

	for_each_line(line, path("/proc/%d/numa_maps", pid).s) {
		uint64_t local = capped_pages(shrink, line.text), found = 0;
		uintptr_t start = strtoul(line.text, NULL, 16);
		uintptr_t end = maps && local >= shrink->least_pages &&
						!(shrink->gently && is_bound(line.text))
					? mapping_end(maps, start)
					: start;

		while (end > start && found < local && shrink->excess_pages) {
			uintptr_t from = (end - 1) / BATCH_BYTES * BATCH_BYTES;

			from = from > start ? from : start;
			found +=
				move_batch(shrink, pid, from, end, mapping_is_footprint(line.text));
			end = from;
		}
		if (!shrink->excess_pages)
			return DONE;
	}
	return 0;
}

/* Large mappings go first: stacks, static data and small heaps are early, and mostly hot. */
static int shrink_cgroup(struct shrink *shrink, const char *cgroup)
{
	int result = 0;

	shrink->most_excess_pages =
		job_inherited_bytes(shrink->name) ? shrink->excess_pages : UINT64_MAX;
	shrink->least_pages =
		8 * MAX(shrink->excess_pages, shrink->limits.local_bytes / PAGE_BYTES);
	while (!result && shrink->excess_pages && shrink->least_pages) {
		shrink->least_pages =
			shrink->least_pages > 16 * BATCH_PAGES ? shrink->least_pages / 16 : 0;
		result = cgroup_for_each_pid(cgroup, shrink_process, shrink);
	}
	return result < 0 ? -1 : 0;
}

static int read_job(struct shrink *shrink, struct path *cgroup)
{
	return tiers_read(&shrink->tiers) ?: job_read_limits(shrink->name, &shrink->limits) ?:
		job_read_cgroup(shrink->name, cgroup);
}

int job_shrink(const char *name, const struct sharers *sharers, struct shrinkage *outcome)
{
	struct shrink shrink = {
		.name = name, .most_excess_pages = UINT64_MAX, .target_node = -1, .sharers = sharers
	};
	uint64_t before, after, excess_pages;
	struct path cgroup;

	*outcome = (struct shrinkage){ 0 };
	if (read_job(&shrink, &cgroup) || read_excess(&shrink, &before))
		return -1;
	/* The kernel pages out the excess of a paged job. */
	if (!shrink.excess_pages || shrink.limits.paged)
		return 0;
	excess_pages = shrink.excess_pages;
	if (cgroup_resolve(path("%s", cgroup.s).s, &cgroup) || shrink_cgroup(&shrink, cgroup.s) ||
	    read_excess(&shrink, &after))
		return -1;
	outcome->moved_bytes =
		MAX(before - MIN(before, after),
		    (excess_pages - MIN(excess_pages, shrink.excess_pages)) * PAGE_BYTES);
	outcome->excess_bytes = shrink.excess_pages * PAGE_BYTES;
	return 0;
}

static int count_bound(pid_t pid, void *context)
{
	struct shrink *shrink = context;

	for_each_line(line, path("/proc/%d/numa_maps", pid).s)
		shrink->bound_pages += is_bound(line.text) ? capped_pages(shrink, line.text) : 0;
	return 0;
}

static uint64_t bytes_not_local(const struct tiers *tiers, pid_t pid, uint64_t start, uint64_t end)
{
	uint64_t missing = end - start;
	void *pages[BATCH_PAGES];
	int nodes[BATCH_PAGES];

	while (start < end) {
		int count = 0;

		for (; count < BATCH_PAGES && start < end; start += PAGE_BYTES)
			pages[count++] = (void *)start;
		if (move_pages(pid, count, pages, NULL, nodes, 0))
			break;
		while (count--)
			if (nodes[count] >= 0 && idset_has(&tiers->local_nodes, nodes[count]))
				missing -= PAGE_BYTES;
	}
	return missing;
}

int job_make_way(const char *name, pid_t pid, uint64_t address, uint64_t bytes)
{
	struct shrink shrink = {
		.name = name, .most_excess_pages = UINT64_MAX, .target_node = -1, .gently = true
	};
	uint64_t *cap = &shrink.limits.local_bytes, unused;
	struct path cgroup;

	if (read_job(&shrink, &cgroup))
		return -1;
	if (bytes <= *cap) {
		bytes = bytes_not_local(&shrink.tiers, pid, address, address + bytes);
		cgroup_for_each_pid(cgroup.s, count_bound, &shrink);
	}
	if (shrink.bound_pages * PAGE_BYTES + bytes > *cap)
		return fail("the objects that are kept local would pass the cap; raise --local");
	*cap -= bytes;
	if (read_excess(&shrink, &unused))
		return -1;
	shrink_cgroup(&shrink, cgroup.s);
	return 0;
}

// SPDX-License-Identifier: MIT
#include "mapped/inherited.h"

#include <numaif.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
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
/* A fork during a count makes all of the parent's pages look like an outsider's. */
#define MAX_TRIES 3

struct count {
	struct tiers tiers;
	struct charges charges;
	struct sharers *sharers;
	uint64_t local_pages;
	uint64_t remote_pages;
};

static void count_batch(const struct entry_batch *batch, void *context)
{
	struct count *count = context;
	int nodes[ENTRY_BATCH_PAGES], found = 0;
	void *pages[ENTRY_BATCH_PAGES];

	for (size_t i = 0; i < batch->count; i++) {
		uint64_t entry = batch->entries[i];

		if (entry & PRESENT && sharers_meet(count->sharers, entry) &&
		    !charges_has(&count->charges, entry & FRAME) &&
		    !sharers_has_outsider(count->sharers, entry))
			pages[found++] = (void *)(batch->start + i * SMALL_PAGE_BYTES);
	}
	if (!found || move_pages(batch->pid, found, pages, NULL, nodes, 0))
		return;
	while (found--)
		if (nodes[found] >= 0)
			++*(idset_has(&count->tiers.local_nodes, nodes[found])
				    ? &count->local_pages
				    : &count->remote_pages);
}

static int add_pid(pid_t pid, void *sum)
{
	*(uint64_t *)sum += pid;
	return 0;
}

static uint64_t members_signature(const struct lease *lease)
{
	uint64_t sum = 0;

	cgroup_for_each_pid(lease->cgroup.s, add_pid, &sum);
	return sum;
}

/* Leaves @sharers to be closed, however it ends. */
static int count_and_tell(const struct lease *lease, struct sharers *sharers)
{
	struct count count = { .sharers = sharers };
	bool whole = !tiers_read(&count.tiers), steady = false;

	for (int try = 0; whole && !steady && try < MAX_TRIES; try++) {
		uint64_t members = members_signature(lease);

		count.local_pages = count.remote_pages = 0;
		sharers_close(sharers);
		charges_open(&count.charges, lease->cgroup.s);
		whole = !sharers_open(sharers, lease->cgroup.s) &&
			!footprint_for_each_batch(lease->cgroup.s, count_batch, &count);
		charges_close(&count.charges);
		steady = members == members_signature(lease);
	}
	if (!whole || lease_check_current(lease))
		return -1;
	return job_write_inherited(lease->name, count.local_pages * SMALL_PAGE_BYTES,
				   count.remote_pages * SMALL_PAGE_BYTES);
}

static int recount(const struct lease *lease)
{
	struct sharers sharers = { 0 };
	int result = count_and_tell(lease, &sharers);

	sharers_close(&sharers);
	return result;
}

/* A fork while the pages move leaves the rest for the next try. */
static int count_and_shrink(const struct lease *lease, struct shrinkage *outcome)
{
	struct sharers sharers = { 0 };
	uint64_t moved_bytes = 0;
	int result, tries = 0;

	do {
		*outcome = (struct shrinkage){ 0 };
		result = count_and_tell(lease, &sharers)
				 ?: job_shrink(lease->name, &sharers, outcome);
		moved_bytes += outcome->moved_bytes;
	} while (!result && outcome->excess_bytes > SLACK_BYTES && ++tries < MAX_TRIES);
	sharers_close(&sharers);
	outcome->moved_bytes = moved_bytes;
	if (result || !moved_bytes || !job_inherited_bytes(lease->name))
		return result;
	return recount(lease);
}

int inherited_shrink(const struct lease *lease, struct shrinkage *outcome)
{
	struct task head;

	if (lease->attached ? count_and_shrink(lease, outcome)
			    : job_shrink(lease->name, NULL, outcome))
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

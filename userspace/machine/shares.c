// SPDX-License-Identifier: MIT
#include "machine/shares.h"

#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/pool.h"

/* What a job needs to run at all, beside the memory that cannot be paged. */
#define WORKING_BYTES (2 * MIB)

static uint64_t over(uint64_t bytes, uint64_t limit)
{
	return bytes - MIN(bytes, limit);
}

/* What the job is known to need of each tier. */
static uint64_t local_need(const struct limits *limits)
{
	if (limits->footprint_bytes)
		return MIN(limits->local_bytes, limits->footprint_bytes);
	return limits->local_bytes == NO_LIMIT ? 0 : limits->local_bytes;
}

static uint64_t remote_need(const struct limits *limits)
{
	return over(limits->footprint_bytes, limits->local_bytes);
}

static int read_job(const char *name, struct limits *limits, struct cgroup_memory *memory)
{
	struct path cgroup;

	if (job_read_limits(name, limits) || job_read_cgroup(name, &cgroup) || !cgroup.s[0] ||
	    cgroup_read_memory(cgroup_file(cgroup.s, "").s, memory))
		return -1;
	limits->local_bytes = memory->limit;
	return 0;
}

/* A job's page cache counts as free, so it is still to be taken. */
static uint64_t local_to_take(const struct limits *limits, const struct cgroup_memory *memory)
{
	return over(local_need(limits), memory->held - memory->droppable);
}

static int check_local(const char *name, uint64_t bytes, const struct tiers *tiers)
{
	static const char *const caches[] = { "Active(file)", "Inactive(file)", "SReclaimable" };
	uint64_t room, promised = 0;
	struct pool_state pool;
	glob_t jobs OWNED_GLOB = { 0 };

	if (pool_read(&pool))
		return -1;
	room = pool.local_free_bytes;
	for (size_t i = 0; i < ARRAY_SIZE(caches); i++)
		room += memory_of_nodes(&tiers->local_nodes, caches[i]);
	job_list(&jobs);
	for (size_t i = 0; i < jobs.gl_pathc; i++) {
		const char *other = jobs.gl_pathv[i];
		struct cgroup_memory memory;
		struct limits limits;

		if (strcmp(other, name) != 0 && job_is_paged(other) &&
		    !read_job(other, &limits, &memory))
			promised += local_to_take(&limits, &memory);
	}
	if (bytes <= over(room, promised))
		return 0;
	return fail(
		"the job needs %s more of the local tier, which has %s free%s; lower --local, or %s",
		size_text(bytes).s, size_text(over(room, promised)).s,
		promised ? " beside the caps of other paged jobs" : "",
		promised ? "wait for them" : "free some of it");
}

/* @limit is that of --pool. */
static int check_limit(uint64_t need, uint64_t limit)
{
	if (need <= limit)
		return 0;
	return fail(
		"the job's footprint is %s over its cap, and its pool is %s; raise --pool or --local",
		size_text(need).s, size_text(limit).s);
}

static int check_remote(uint64_t bytes, const char *remedy)
{
	struct pool_state pool;

	if (pool_read(&pool))
		return -1;
	if (bytes <= over(pool.room_bytes, pool.owed_bytes))
		return 0;
	return fail("the job needs %s more of the remote tier, which has %s free%s; %s",
		    size_text(bytes).s, size_text(over(pool.room_bytes, pool.owed_bytes)).s,
		    pool.owed_bytes ? " beside the parts of running jobs" : "", remedy);
}

/* The pool is swap to the cgroups above the job's. */
static int check_above(const char *cgroup, uint64_t bytes)
{
	struct path above = path("%s", cgroup);

	for (char *slash; (slash = strrchr(above.s, '/')) && slash != above.s;) {
		struct cgroup_memory memory;

		*slash = '\0';
		if (!cgroup_read_memory(cgroup_file(above.s, "").s, &memory) &&
		    bytes > over(memory.swap_limit, memory.swapped))
			return fail(
				"the job needs %s of the pool, and the cgroup %s may swap only %s more; have its memory.swap.max raised",
				size_text(bytes).s, above.s,
				size_text(over(memory.swap_limit, memory.swapped)).s);
	}
	return 0;
}

int shares_make_way(const struct lease *lease, const struct limits *limits,
		    const struct tiers *tiers)
{
	struct path limit_file = cgroup_file(lease->cgroup.s, "memory.swap.max");
	uint64_t limit = lease->pool_bytes ?: NO_LIMIT;
	uint64_t part = MAX(lease->pool_bytes ?: remote_need(limits), MIN_POOL_BYTES);

	if (!exists(limit_file.s))
		return fail(
			"paged mode needs swap in cgroups; boot without swapaccount=0, on a kernel with CONFIG_SWAP");
	if (check_limit(remote_need(limits), limit) ||
	    check_local(lease->name, local_need(limits), tiers) ||
	    check_remote(part, lease->pool_bytes ? "lower --pool" : "raise --local") ||
	    check_above(lease->cgroup.s, part))
		return -1;
	return pool_start(memory_of_nodes(&tiers->remote_nodes, "MemTotal"))
		       ?: write_limit(limit_file.s, limit);
}

/* The kernel kills a job that cannot get under its memory.max. */
int shares_check_change(const char *name, const struct limits *limits, const struct tiers *tiers)
{
	struct cgroup_memory memory;
	uint64_t excess, part, need;
	struct limits old;
	struct path cgroup;

	if (read_job(name, &old, &memory) || job_read_cgroup(name, &cgroup))
		return -1;
	if (limits->local_bytes < MIN(memory.held, memory.pinned + WORKING_BYTES))
		return fail(
			"%s of '%s' is locked or the kernel's, and cannot be paged; give a --local of at least %s",
			size_text(memory.pinned).s, name,
			size_text(memory.pinned + WORKING_BYTES).s);
	if (local_need(limits) > local_need(&old) &&
	    check_local(name, local_to_take(limits, &memory), tiers))
		return -1;

	excess = over(memory.held - memory.droppable, limits->local_bytes);
	need = MAX(remote_need(limits), memory.swapped + excess);
	if (need <= memory.swapped)
		return 0;
	if (need >= memory.swap_limit)
		return fail("the pool has no room for %s more of '%s'; give a higher --local",
			    size_text(need - memory.swapped).s, name);
	part = memory.swap_limit == NO_LIMIT ? remote_need(&old) : memory.swap_limit;
	return check_remote(over(need, MAX(part, memory.swapped)), "give a higher --local")
		       ?: check_above(cgroup.s, need - memory.swapped);
}

int shares_give_back(void)
{
	bool any_paged = false;
	glob_t jobs OWNED_GLOB = { 0 };

	/* A job that was made through configfs keeps the pool too. */
	job_list(&jobs);
	for (size_t i = 0; i < jobs.gl_pathc; i++)
		any_paged = any_paged || job_is_paged(jobs.gl_pathv[i]);
	return any_paged ? 0 : pool_stop_if_room();
}

// SPDX-License-Identifier: MIT
#include "machine/attach.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/journal.h"
#include "machine/nest.h"
#include "machine/process.h"
#include "machine/rights.h"

static int move_family(struct lease *lease, pid_t pid);

/* It may have ended by now, or be another user's. */
static void move_child(pid_t child, void *lease)
{
	move_family(lease, child);
}

/* A parent goes first, so that the children it starts meanwhile are born in the job. */
static int move_family(struct lease *lease, pid_t pid)
{
	struct path from;
	struct task task;

	if (task_of_pid(pid, &task) || need_own_process(pid) || nest_origin(pid, &from))
		return -1;
	/* One that someone has put in another cgroup, or another job, stays there. */
	if (pid == getpid() || pid == lease->run || strcmp(from.s, lease->origin.s) != 0)
		return 0;
	if (cgroup_enter(lease->cgroup.s, pid))
		return fail("cannot move process %d: %m; choose a user's process that is running",
			    pid);
	for_each_child(pid, move_child, lease);
	return 0;
}

static int is_stranger(pid_t pid, void *head)
{
	struct task task = { .parent = pid };

	if (need_own_process(pid))
		return true;
	while (task.parent != *(pid_t *)head)
		if (!task.parent || task_of_pid(task.parent, &task))
			return true;
	return false;
}

/* A service then stays in its manager's sight, and its pages are counted as any job's are. */
static bool can_stay(const struct lease *lease, pid_t pid, const struct tiers *tiers)
{
	const char *origin = lease->origin.s;
	struct idset cpus, nodes;
	struct path own;

	if (!exists(cgroup_file(origin, "memory.max").s) || cgroup_is_slurm_task(origin) ||
	    nest_origin(lease->run ?: getpid(), &own) || cgroup_within(own.s, origin) ||
	    cgroup_allowed(origin, "cpus", &cpus) || cgroup_allowed(origin, "mems", &nodes))
		return false;
	return idset_within(&cpus, &lease->cpus) && idset_within(&lease->cpus, &cpus) &&
	       idset_within(&tiers->remote_nodes, &nodes) &&
	       !cgroup_for_each_pid(origin, is_stranger, &pid);
}

static int find_process(struct lease *lease, pid_t pid)
{
	struct idset allowed;
	struct tiers tiers;
	struct path other;
	struct task task;

	if (tiers_read(&tiers) || task_of_pid(pid, &task) || need_own_process(task.pid) ||
	    nest_origin(task.pid, &lease->origin))
		return -1;
	if (job_of_cgroup(lease->origin.s, &other))
		return fail("process %d is in the job '%s' already; change that with 'tieremu set'",
			    task.pid, other.s);
	if (cgroup_allowed(lease->origin.s, "cpus", &allowed))
		return -1;
	if (!idset_count(&lease->cpus))
		lease->cpus = idset_and(&tiers.local_cpus, &allowed);
	if (can_stay(lease, task.pid, &tiers))
		lease->cgroup = lease->origin;
	return 0;
}

/* A user to whom a cgroup was delegated can freeze or kill all in it anyway. */
static int find_cgroup(struct lease *lease, const char *cgroup)
{
	struct stat status;

	if (cgroup_resolve(cgroup, &lease->cgroup))
		return -1;
	if (stat(cgroup_file(lease->cgroup.s, "cgroup.procs").s, &status))
		return fail("the cgroup %s has gone; choose another", lease->cgroup.s);
	return need_owner(status.st_uid, path("the cgroup %s", lease->cgroup.s).s);
}

int attach_begin(struct lease *lease, pid_t pid, const char *cgroup, const struct limits *limits)
{
	lease->attached = true;
	if ((*cgroup ? find_cgroup(lease, cgroup) : find_process(lease, pid)) ||
	    lease_begin(lease, limits))
		return -1;
	lease->head = *cgroup ? 0 : pid;
	return lease->own_cgroup && move_family(lease, pid) ? lease_abort(lease) : 0;
}

int attach_abort(const struct lease *lease)
{
	struct line cause = printable(last_error());

	if (!state_lock() && !lease_check_current(lease))
		lease_end(lease, false);
	state_unlock();
	return fail("%s", cause.s);
}

/* Only a process's owner may read its share of the pages that it has in common with others. */
static int add_held(pid_t pid, void *sum)
{
	uint64_t anon, shared;
	struct task task;
	char text[2048];

	if (!read_text(path("/proc/%d/smaps_rollup", pid).s, text, sizeof(text)) &&
	    find_field(text, "Pss_Anon", &anon) && find_field(text, "Pss_Shmem", &shared))
		*(uint64_t *)sum += (anon + shared) * KIB;
	else if (!task_of_pid(pid, &task))
		*(uint64_t *)sum += task.resident_bytes;
	return 0;
}

static void add_family(pid_t pid, void *sum)
{
	if (pid == getpid())
		return;
	add_held(pid, sum);
	for_each_child(pid, add_family, sum);
}

uint64_t attach_held_bytes(pid_t pid, const char *cgroup)
{
	struct path resolved;
	uint64_t bytes = 0;

	if (!*cgroup)
		add_family(pid, &bytes);
	else if (!cgroup_resolve(cgroup, &resolved))
		cgroup_for_each_pid(resolved.s, add_held, &bytes);
	return bytes;
}

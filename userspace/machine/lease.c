// SPDX-License-Identifier: MIT
#include "machine/lease.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "machine/cgroup.h"
#include "machine/journal.h"
#include "machine/kernel_tiering.h"
#include "machine/nest.h"
#include "machine/pool.h"
#include "machine/prefetchers.h"
#include "machine/process.h"
#include "machine/rights.h"
#include "machine/shares.h"
#include "machine/waste.h"

#define RECORDS STATE_DIR "/jobs"
/* A helper does not notice the death until lbench has calibrated. */
#define SETTLE_TENTHS 600

static struct path record_file(const char *name)
{
	return path(RECORDS "/%s.json", name);
}

struct path lease_socket(const char *name)
{
	return path(RECORDS "/%s.sock", name);
}

bool lease_is_step(const char *name)
{
	return exists(lease_socket(name).s);
}

/* A write lock, since any user could take a read lock and so make a dead run look alive. */
static int hold(const char *file)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = open(file, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock))
		return fail("cannot lock %s: %m", file);
	return 0;
}

bool lease_is_held(const struct lease *lease)
{
	int fd = open(record_file(lease->name).s, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };
	bool held;

	if (fd < 0)
		return false;
	held = !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
	close(fd);
	return held;
}

static int write_record(const struct lease *lease)
{
	json_object *record OWNED_JSON = json_object_new_object();
	struct path file = record_file(lease->name);
	int result;

	json_put_text(record, "cgroup", lease->cgroup.s);
	json_put_text(record, "refuge", lease->origin.s);
	json_put_text(record, "anchor", lease->anchor.s);
	json_put_bool(record, "own_cgroup", lease->own_cgroup);
	json_put_bool(record, "by_waste", lease->by_waste);
	json_put_bool(record, "paged", lease->paged);
	json_put_u64(record, "pool_bytes", lease->pool_bytes);
	json_put_bool(record, "for_run", lease->for_run);
	json_put_bool(record, "attached", lease->attached);
	json_put_u64(record, "run", lease->run);
	json_put_u64(record, "owner", lease->owner);
	mkdir(RECORDS, 0755);
	result = json_save(record, file.s);
	return result || !lease->for_run ? result : hold(file.s);
}

void lease_read(const char *name, struct lease *lease)
{
	json_object *record OWNED_JSON = json_load(record_file(name).s);

	*lease = (struct lease){
		.cgroup = path("%s", json_get_text(record, "cgroup")),
		.origin = path("%s", json_get_text(record, "refuge")),
		.anchor = path("%s", json_get_text(record, "anchor")),
		.own_cgroup = json_object_get_boolean(json_get(record, "own_cgroup")),
		.by_waste = json_object_get_boolean(json_get(record, "by_waste")),
		.paged = json_object_get_boolean(json_get(record, "paged")),
		.pool_bytes = json_get_u64(record, "pool_bytes"),
		.for_run = json_object_get_boolean(json_get(record, "for_run")),
		.attached = json_object_get_boolean(json_get(record, "attached")),
		.run = (pid_t)json_get_u64(record, "run"),
		.identity = job_identity(name),
		.owner = (uid_t)json_get_u64(record, "owner"),
	};
	snprintf(lease->name, sizeof(lease->name), "%s", name);
}

int lease_check_current(const struct lease *lease)
{
	if (job_identity(lease->name) != lease->identity)
		return fail("the job '%s' was ended meanwhile; attach it again", lease->name);
	return 0;
}

int lease_need_owner(const struct lease *lease)
{
	return need_owner(lease->owner, path("the job '%s'", lease->name).s);
}

static int check_free(const struct lease *lease)
{
	struct waste waste;

	if (lease->own_cgroup && !job_exists(lease->name) && pool_has_pages_of(lease->cgroup.s))
		return fail("the pool still has pages of an earlier '%s'; choose another --name",
			    lease->name);
	if (job_exists(lease->name) || exists(record_file(lease->name).s) ||
	    (lease->own_cgroup && exists(cgroup_file(lease->cgroup.s, "").s)))
		return fail("the name '%s' is taken; choose another --name", lease->name);
	if (lease->by_waste && (waste_read(&waste) || waste.leave_bytes != NO_LIMIT))
		return fail(
			"waste is on already, and there is one for the whole node; wait for its run, or run 'sudo tieremu waste off'");
	return 0;
}

/* The kernel would demote the other job's pages, and its result would not say so. */
static int check_tiered_alone(const struct lease *lease, const struct limits *limits)
{
	glob_t jobs OWNED_GLOB = { 0 };

	job_list(&jobs);
	for (size_t i = 0; i < jobs.gl_pathc; i++) {
		struct lease other;

		if (!limits->kernel_tiering && !job_is_tiered(jobs.gl_pathv[i]))
			continue;
		lease_read(jobs.gl_pathv[i], &other);
		if ((!lease->run || other.run != lease->run) &&
		    !(lease_is_step(other.name) && job_same_allocation(lease->name, other.name)))
			return fail(
				"a job under --policy kernel needs the node to itself, and '%s' is running; wait for that",
				other.name);
	}
	return 0;
}

/* A cpuset that asks for none of what its parent has gets all of that, with no complaint. */
int lease_check_cpus(const struct lease *lease, const struct idset *asked,
		     const struct tiers *tiers)
{
	struct idset cpus, nodes;

	if (cgroup_allowed(lease->anchor.s, "cpus", &cpus) ||
	    cgroup_allowed(lease->anchor.s, "mems", &nodes))
		return -1;
	cpus = idset_and(&cpus, &tiers->local_cpus);
	if (!idset_count(&cpus) || !idset_intersects(&nodes, &tiers->local_nodes))
		return fail(
			"the cgroup %s allows no CPU or no memory of the local tier; start the job from another",
			lease->anchor.s);
	if (!idset_count(asked) || !idset_within(asked, &cpus))
		return fail("CPU %s is not all allowed by the cgroup %s; choose from %s",
			    idset_text(asked).s, lease->origin.s, idset_text(&cpus).s);
	return 0;
}

/* A paged job would be killed at its cap. */
static int check_swap(const char *cgroup)
{
	uint64_t limit;

	if (!*cgroup)
		return 0;
	if (!read_limit(cgroup_file(cgroup, "memory.swap.max").s, &limit) && !limit)
		return fail(
			"paged mode needs swap, and the cgroup %s allows none; use --mode direct, or ask your admin",
			cgroup);
	return check_swap(cgroup_parent(cgroup).s);
}

static int make_cgroup(const struct lease *lease, const struct tiers *tiers)
{
	struct idset nodes = lease->paged ? tiers->local_nodes
					  : idset_or(&tiers->local_nodes, &tiers->remote_nodes);

	if (lease->paged && check_swap(lease->anchor.s))
		return -1;
	if (nest_open(lease->anchor.s) || lease_check_cpus(lease, &lease->cpus, tiers))
		return -1;
	return cgroup_create(lease->cgroup.s, &lease->cpus, &nodes);
}

static int set_up(const struct lease *lease, const struct limits *limits)
{
	struct limits own = *limits;
	struct tiers tiers;

	if (tiers_read(&tiers) || write_record(lease) ||
	    (lease->own_cgroup && make_cgroup(lease, &tiers)))
		return -1;
	if (lease->paged &&
	    (shares_make_way(lease, limits, &tiers) || cgroup_make_paged(lease->cgroup.s)))
		return -1;
	if (lease->by_waste && !limits->kernel_tiering)
		own.local_bytes = NO_LIMIT;
	if (link_model_set_for_job(&lease->link, lease->name) ||
	    job_start(lease->name, lease->cgroup.s, &own, lease->sensor))
		return -1;
	if (!lease->by_waste)
		return 0;
	/* In this order, or the balloon would demote the page cache that it means to evict. */
	return waste_set(limits->local_bytes)
		       ?: limits->kernel_tiering ? kernel_tiering_on(&tiers, limits->local_bytes)
						 : 0;
}

static int choose_cgroup(struct lease *lease)
{
	struct path outer;

	if (!lease->origin.s[0] && nest_origin(getpid(), &lease->origin))
		return -1;
	if (job_of_cgroup(lease->origin.s, &outer))
		return fail(
			"%s is in the job '%s', and jobs cannot nest; start from another cgroup",
			lease->origin.s, outer.s);
	/* Slurm accounts by the task's cgroup, and signals only the processes right in it. */
	lease->anchor = lease->in_step ? lease->origin : nest_find_anchor(lease->origin.s);
	if (!lease->in_step && cgroup_is_slurm_task(lease->origin.s) &&
	    (cgroup_is_slurm_task(lease->anchor.s) || !caller_is_admin()))
		return fail(
			"Slurm would lose track of a job in this step; submit with --tier-local=max, and use 'tieremu run' without sudo");
	lease->cgroup = path("%s" CGROUP_HOME "/%s", lease->anchor.s, lease->name);
	return 0;
}

int lease_begin(struct lease *lease, const struct limits *limits)
{
	lease->own_cgroup = !lease->cgroup.s[0];
	lease->paged = limits->paged;
	/* One whose processes will not die is no reason to refuse another. */
	lease_end_abandoned();
	if (job_check_name(lease->name) || (lease->own_cgroup && choose_cgroup(lease)) ||
	    check_free(lease) || check_tiered_alone(lease, limits))
		return -1;
	if (set_up(lease, limits))
		return lease_abort(lease);
	lease->identity = job_identity(lease->name);
	return 0;
}

int lease_abort(const struct lease *lease)
{
	struct line cause = printable(last_error());

	lease_end(lease, false);
	return fail("%s", cause.s);
}

static int let_out(const struct lease *lease, bool kill)
{
	return kill && !lease->attached
		       ? cgroup_empty(lease->cgroup.s, NULL, NULL)
		       : nest_send_back(lease->cgroup.s, lease->origin.s, lease->anchor.s);
}

static int end_waste(void)
{
	int result = module_loaded() ? waste_set(NO_LIMIT) : 0;

	return kernel_tiering_off() ?: result;
}

static int end_job(const struct lease *lease, bool kill)
{
	/* With no job it cannot page out, and what comes back is still charged to it. */
	if (lease->paged)
		write_limit(cgroup_file(lease->cgroup.s, "memory.max").s, NO_LIMIT);
	if (job_stop(lease->name) || link_model_return() ||
	    (lease->own_cgroup && let_out(lease, kill)))
		return -1;
	return lease->by_waste ? end_waste() : 0;
}

/* Without the cgroup, its pages would come back from the pool within nobody's limits. */
static bool must_linger(const struct lease *lease)
{
	return lease->paged && lease->anchor.s[0] && pool_has_pages_of(lease->cgroup.s);
}

/* The record stays for as long as anything is left to undo, and the lease is then abandoned. */
int lease_end(const struct lease *lease, bool kill)
{
	int unrestored = prefetchers_restore(lease->name);

	if (end_job(lease, kill) || unrestored || (lease->paged && shares_give_back()))
		return -1;
	if (must_linger(lease))
		return 0;
	if (lease->own_cgroup &&
	    (cgroup_remove(lease->cgroup.s, NULL, NULL) || nest_close(lease->anchor.s)))
		return -1;
	unlink(lease_socket(lease->name).s);
	unlink(record_file(lease->name).s);
	/* Others may have waited for the pool to go. */
	if (lease->paged && !pool_exists())
		lease_end_abandoned();
	return 0;
}

int lease_for_each(int (*visit)(const struct lease *lease, void *context), void *context)
{
	glob_t found OWNED_GLOB = { 0 };
	int result = 0;

	glob(RECORDS "/*.json", 0, NULL, &found);
	for (size_t i = 0; !result && i < found.gl_pathc; i++) {
		struct lease lease;

		*strrchr(found.gl_pathv[i], '.') = '\0';
		lease_read(found.gl_pathv[i] + sizeof(RECORDS), &lease);
		result = visit(&lease, context);
	}
	return result;
}

static int end_if_abandoned(const struct lease *lease, void *result)
{
	if (lease->for_run && !lease_is_held(lease) && lease_end(lease, true))
		*(int *)result = -1;
	return 0;
}

int lease_end_abandoned(void)
{
	int result = 0;

	lease_for_each(end_if_abandoned, &result);
	return result;
}

static int is_clearing_up(const struct lease *lease, void *unused)
{
	struct task run;

	(void)unused;
	return lease->run && lease_is_held(lease) &&
	       (task_of_pid(lease->run, &run) || !run.has_memory);
}

int lease_lock_when_settled(void)
{
	for (int tenths = 0; tenths < SETTLE_TENTHS; tenths++) {
		if (state_lock())
			return -1;
		if (!lease_for_each(is_clearing_up, NULL))
			return 0;
		state_unlock();
		usleep(100000);
	}
	return state_lock();
}

static int refuse_if_held(const struct lease *lease, void *unused)
{
	(void)unused;
	if (lease_is_held(lease))
		return fail(
			"the job '%s' is still running; wait for it, or kill it with 'down --force'",
			lease->name);
	return 0;
}

static int end_any(const struct lease *lease, void *unused)
{
	(void)unused;
	return lease_end(lease, lease->for_run);
}

int lease_end_all(bool force)
{
	int result = 0;
	glob_t jobs OWNED_GLOB = { 0 };

	if ((!force && lease_for_each(refuse_if_held, NULL)) || lease_for_each(end_any, NULL) ||
	    pool_stop() || lease_for_each(end_any, NULL))
		return -1;
	job_list(&jobs);
	for (size_t i = 0; !result && i < jobs.gl_pathc; i++)
		result = job_stop(jobs.gl_pathv[i]);
	return result;
}

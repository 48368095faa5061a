// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/change.h"
#include "cli/limit_flags.h"
#include "cli/verbs.h"
#include "machine/cgroup.h"
#include "machine/journal.h"
#include "machine/lease.h"
#include "machine/nest.h"
#include "machine/process.h"
#include "machine/rights.h"
#include "mapped/mover.h"

/* The kernel's PID_MAX_LIMIT. */
#define MAX_PID (4 << 20)

struct attachment {
	const char *name;
	uint64_t pid;
	const char *cgroup;
	struct limit_flags asked;
	struct lease lease;
	/* Charged to the cgroups that the processes came from. */
	uint64_t uncounted_bytes;
};

static int move_family(struct attachment *to, pid_t pid);

/* It may have ended by now, or be another user's. */
static void move_child(pid_t child, void *to)
{
	move_family(to, child);
}

/* A parent goes first, so that the children it starts meanwhile are born in the job. */
static int move_family(struct attachment *to, pid_t pid)
{
	struct path from;
	struct task task;

	if (task_of_pid(pid, &task) || need_own_process(pid) || nest_origin(pid, &from))
		return -1;
	/* One that someone has put in another cgroup, or another job, stays there. */
	if (pid == getpid() || strcmp(from.s, to->lease.origin.s) != 0)
		return 0;
	if (cgroup_enter(to->lease.cgroup.s, pid))
		return fail("cannot move process %d: %m; choose a user's process that is running",
			    pid);
	to->uncounted_bytes += task.resident_bytes;

	for_each_child(pid, move_child, to);
	return 0;
}

static int find_process(struct attachment *to, const struct tiers *tiers)
{
	struct idset allowed;
	struct path other;
	struct task task;

	if (task_of_pid(to->pid, &task) || need_own_process(task.pid) ||
	    nest_origin(task.pid, &to->lease.origin))
		return -1;
	if (job_of_cgroup(to->lease.origin.s, &other))
		return fail("process %d is in the job '%s' already; change that with 'tieremu set'",
			    task.pid, other.s);
	if (cgroup_allowed(to->lease.origin.s, "cpus", &allowed))
		return -1;
	if (!idset_count(&to->lease.cpus))
		to->lease.cpus = idset_and(&tiers->local_cpus, &allowed);
	return check_local_cpus("--cpus", &to->lease.cpus, tiers);
}

/* A user to whom a cgroup was delegated can freeze or kill all in it anyway. */
static int find_cgroup(struct attachment *to)
{
	struct stat status;

	if (cgroup_resolve(to->cgroup, &to->lease.cgroup))
		return -1;
	if (stat(cgroup_file(to->lease.cgroup.s, "cgroup.procs").s, &status))
		return fail("the cgroup %s has gone; choose another", to->lease.cgroup.s);
	return need_owner(status.st_uid, path("the cgroup %s", to->lease.cgroup.s).s);
}

static void warn_of_other_cpus(const char *cgroup, const struct tiers *tiers)
{
	struct idset cpus, others;

	if (cgroup_allowed(cgroup, "cpus", &cpus))
		read_idset("/sys/devices/system/cpu/online", &cpus);
	others = idset_minus(&cpus, &tiers->local_cpus);
	if (idset_count(&others))
		warning("%s may run on CPU %s, outside the local tier, where the cap does not hold; set its cpuset.cpus to %s",
			cgroup, idset_text(&others).s, idset_text(&tiers->local_cpus).s);
}

static int attach(struct attachment *to)
{
	struct limits limits = NO_LIMITS;
	struct tiers tiers;

	if (need_root("attach") || tiers_read(&tiers) || cgroup_check() ||
	    limits_apply(&to->asked, &tiers, &limits) ||
	    link_flags_for_job(&to->asked.link, &to->lease.link) || state_lock())
		return -1;
	if (to->cgroup ? find_cgroup(to) : find_process(to, &tiers))
		return -1;
	snprintf(to->lease.name, sizeof(to->lease.name), "%s", to->name);
	to->lease.owner = sudo_caller();
	if (lease_begin(&to->lease, &limits))
		return -1;
	if (to->cgroup)
		warn_of_other_cpus(to->lease.cgroup.s, &tiers);
	else if (move_family(to, to->pid))
		return lease_abort(&to->lease);
	if (mover_start(&to->lease) < 0)
		return lease_abort(&to->lease);
	state_unlock();
	return 0;
}

static int check_usage(const struct attachment *to)
{
	if (!to->name || !to->pid == !to->cgroup)
		return fail(
			"give --name, and either --pid or --cgroup; see 'tieremu attach --help'");
	if (to->cgroup && idset_count(&to->lease.cpus))
		return fail("--cpus goes with --pid only; set the cgroup's own cpuset.cpus");
	return job_check_name(to->name) ?: limits_check(&to->asked, 0, false);
}

int cmd_attach(int argc, char **argv)
{
	struct attachment to = { 0 };
	int sensor = SENSOR_AUTO;
	bool as_json = false;
	const struct flag flags[] = {
		FLAG("name", "NAME", flag_text, &to.name, "the job's name"),
		FLAG("pid", "PID", flag_count, &to.pid,
		     "move this process and its children into the job", .min = 1, .max = MAX_PID),
		FLAG("cgroup", "PATH", flag_text, &to.cgroup,
		     "make a job of this cgroup, as it is"),
		LIMIT_FLAGS(&to.asked, "SIZE|DIR"),
		FLAG("cpus", "LIST", flag_list, &to.lease.cpus,
		     "with --pid, the CPUs to use (default: its local ones)"),
		FLAG("sensor", SENSOR_CHOICES, flag_choice, &sensor,
		     "what counts its remote accesses (default: as 'up' chose)"),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu attach", "--name NAME (--pid PID | --cgroup PATH) [FLAGS]",
		"Limits a running shell, a container or a batch job, until 'tieremu detach NAME'.\n"
		"For interference beside it, run 'scripts/interfere LOI' on other CPUs.",
		flags, 0
	};
	json_object *json = NULL;

	if (parse_flags(&usage, argc, argv) < 0 || check_usage(&to))
		return report_error(EXIT_USAGE);
	to.lease.sensor = sensor;
	if (attach(&to))
		return report_error(EXIT_FAILURE);
	if (as_json) {
		json = json_object_new_object();
		json_put_u64(json, "uncounted_bytes", to.uncounted_bytes);
	} else if (to.uncounted_bytes) {
		printf("The %s that it holds already stays charged to its old cgroup, outside the cap.\n",
		       size_text(to.uncounted_bytes).s);
	}
	return finish_change(to.name, json);
}

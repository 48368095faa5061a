// SPDX-License-Identifier: MIT
#include "cli/run_attach.h"

#include "base/error.h"
#include "machine/attach.h"
#include "machine/cgroup.h"
#include "machine/nest.h"
#include "machine/process.h"

static const char *flag_for_new_programs(const struct run *run, const struct run_flags *flags)
{
	const struct limits *limits = &run->request.limits;

	if (run->placement.nr_rules || limits->reserve_bytes || limits->interleave_remote)
		return "--place, --reserve and --interleave";
	if (flags->limits.paged || flags->cap_by || flags->policy_given)
		return "paged mode, --cap-by and --policy";
	if (!isnan(run->request.loi) || flags->thp || run->calibration_folder)
		return "--loi, --ic, --thp and --calibration";
	return flags->limits.footprint.measure ? "--footprint measure" : NULL;
}

/* A result's command is the name alone, since a service's arguments may hold its password. */
int attach_name_command(struct run *run, const struct run_flags *flags)
{
	static struct path name;
	static char *command[] = { name.s, NULL };
	struct task task;

	if (flags->pid && task_of_pid(flags->pid, &task))
		return -1;
	name = path("%s", flags->cgroup ?: task.name);
	run->command = command;
	return 0;
}

int attach_check(struct run *run, struct run_flags *flags)
{
	struct job_request *request = &run->request;
	struct footprint *footprint = &flags->limits.footprint;

	if ((flags->pid && flags->cgroup) || (flags->cgroup && !*flags->cgroup))
		return fail("give either --pid or --cgroup");
	if (flags->cgroup && idset_count(&request->cpus))
		return fail("--cpus goes with --pid only; set the cgroup's own cpuset.cpus");
	if (flag_for_new_programs(run, flags))
		return fail("only a program that tieremu starts can have %s; leave that out",
			    flag_for_new_programs(run, flags));
	request->attaches = true;
	request->pid = flags->pid;
	request->cgroup = path("%s", flags->cgroup ?: "");
	if (flags->limits.local.is_percent && !footprint->bytes)
		footprint->bytes = attach_held_bytes(request->pid, request->cgroup.s) ?: 1;
	return 0;
}

int attach_cpus(const struct run *run, struct idset *cpus)
{
	const struct job_request *request = &run->request;
	struct path cgroup;

	if ((request->pid ? nest_origin(request->pid, &cgroup)
			  : cgroup_resolve(request->cgroup.s, &cgroup)) ||
	    cgroup_allowed(cgroup.s, "cpus", cpus))
		return -1;
	if (!request->pid)
		warn_of_remote_cpus(cgroup.s, &run->tiers);
	*cpus = idset_and(cpus, &run->tiers.local_cpus);
	return 0;
}

void warn_of_remote_cpus(const char *cgroup, const struct tiers *tiers)
{
	struct idset cpus, others;

	if (cgroup_allowed(cgroup, "cpus", &cpus))
		read_idset("/sys/devices/system/cpu/online", &cpus);
	others = idset_minus(&cpus, &tiers->local_cpus);
	if (idset_count(&others))
		warning("%s may run on CPU %s, outside the local tier, where the cap does not hold; set its cpuset.cpus to %s",
			cgroup, idset_text(&others).s, idset_text(&tiers->local_cpus).s);
}

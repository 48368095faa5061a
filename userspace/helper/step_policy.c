// SPDX-License-Identifier: MIT
#include "helper/step_policy.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/units.h"
#include "helper/request.h"
#include "machine/cgroup.h"
#include "machine/lease.h"

bool policy_reach_node(const struct step_policy *policy)
{
	return policy->node_wide_allowed && policy->exclusive;
}

int policy_check_limits(const struct step_policy *policy, const struct limits *limits,
			uint64_t sharers)
{
	uint64_t usable = limits->local_bytes - MIN(limits->reserve_bytes, limits->local_bytes);
	uint64_t least = policy->min_local_bytes / sharers;
	double scale = fmax(limits->wait_percent / 100.0, 1);

	if (limits->extra_latency_ns * scale > policy->max_latency_ns)
		return fail(
			"an added latency of %s%s is above this cluster's limit; ask for at most +%s",
			time_text(limits->extra_latency_ns).s,
			scale > 1 ? ", as the calibration multiplies it," : "",
			time_text(policy->max_latency_ns / scale).s);
	if (usable < least)
		return fail("%s of local memory is below this cluster's limit; ask for at least %s",
			    size_text(usable).s, size_text(least).s);
	return 0;
}

static int check_reach(const struct step_policy *policy, const struct job_request *request)
{
	const char *part = request_node_wide_part(request);

	if (!part && request->link != LINK_NONE)
		part = CAPTURE_PART;
	if (part && !policy->node_wide_allowed)
		return fail(
			"%s affects the whole node, which this cluster does not allow; leave it out",
			part);
	if (part && !policy->exclusive)
		return fail(
			"%s affects the whole node, so the step must hold all its local CPUs; submit with --exclusive",
			part);
	if (!isnan(request->loi) && MAX(request->ranks_on_node, policy->tasks) > 1)
		return fail(
			"%s needs CPUs that no task uses; run one task on each node, or start mpirun under tieremu",
			part);
	return 0;
}

static bool is_file(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode);
}

int policy_check_request(const struct step_policy *policy, const struct job_request *request,
			 const int link_fds[2])
{
	/* Slurm does not know of an mpirun's ranks, so their number is the user's word too. */
	uint64_t ranks = MAX(policy->tasks,
			     MIN(request->ranks_on_node, (uint64_t)idset_count(&policy->cpus)));
	struct idset cpus = idset_or(&request->cpus, &request->injector_cpus);
	size_t length = strlen(policy->name);

	if (strncmp(request->name, policy->name, length) != 0 || request->name[length] != '-')
		return fail("the name of a run in this step must start with '%s-'", policy->name);
	if (!idset_count(&request->cpus) || !idset_within(&cpus, &policy->cpus))
		return fail("CPU %s is not all this step's; choose from %s", idset_text(&cpus).s,
			    idset_text(&policy->cpus).s);
	if (request->link != LINK_NONE && !(is_file(link_fds[0]) && is_file(link_fds[1])))
		return fail(
			"the link's capture must go to plain files; choose another --out, or --link none");
	return policy_check_limits(policy, &request->limits, ranks) ?: check_reach(policy, request);
}

int policy_check_server(const struct step_policy *policy)
{
	struct lease step;

	lease_read(policy->name, &step);
	return lease_is_held(&step) ? 0 : fail("this step's server has gone; submit again");
}

struct tally {
	const char *step;
	int leases;
};

static int count_lease(const struct lease *lease, void *context)
{
	struct tally *tally = context;

	tally->leases += job_same_allocation(tally->step, lease->name) && lease_is_held(lease);
	return 0;
}

int policy_check_room(const struct step_policy *policy)
{
	struct tally tally = { policy->name, 0 };

	lease_end_abandoned();
	lease_for_each(count_lease, &tally);
	if (tally.leases >= policy->max_leases)
		return fail(
			"this job has %d steps and runs on the node already; wait for one, or ask for more CPUs",
			tally.leases);
	return 0;
}

int policy_check_process(const struct step_policy *policy, pid_t pid)
{
	struct path cgroup;

	if (pid <= 0 || cgroup_of_pid(pid, &cgroup) || !cgroup_within(cgroup.s, policy->cgroup.s))
		return fail("process %d is not in the step %s; start tieremu inside it", pid,
			    policy->name);
	return 0;
}

// SPDX-License-Identifier: MIT
#include "helper/step_policy.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/units.h"
#include "helper/helper.h"
#include "machine/cgroup.h"
#include "machine/lease.h"

bool terms_reach_node(const struct step_terms *terms)
{
	return terms->node_wide_allowed && terms->exclusive;
}

int terms_check_limits(const struct step_terms *terms, const struct limits *limits,
		       uint64_t sharers)
{
	uint64_t usable = limits->local_bytes - MIN(limits->reserve_bytes, limits->local_bytes);
	uint64_t least = terms->min_local_bytes / sharers;
	double scale = fmax(limits->wait_percent / 100.0, 1);

	if (limits->extra_latency_ns * scale > terms->max_latency_ns)
		return fail(
			"an added latency of %s%s is above this cluster's limit; ask for at most +%s",
			time_text(limits->extra_latency_ns).s,
			scale > 1 ? ", as the calibration multiplies it," : "",
			time_text(terms->max_latency_ns / scale).s);
	if (usable < least)
		return fail("%s of local memory is below this cluster's limit; ask for at least %s",
			    size_text(usable).s, size_text(least).s);
	return 0;
}

static int check_reach(const struct step_terms *terms, const struct order *order)
{
	const char *part = order_node_wide_part(order);

	if (!part && order->link != LINK_NONE)
		part = CAPTURE_PART;
	if (part && !terms->node_wide_allowed)
		return fail(
			"%s affects the whole node, which this cluster does not allow; leave it out",
			part);
	if (part && !terms->exclusive)
		return fail(
			"%s affects the whole node, so the step must hold all its local CPUs; submit with --exclusive",
			part);
	if (!isnan(order->loi) && MAX(order->ranks_on_node, terms->tasks) > 1)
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

int terms_check_order(const struct step_terms *terms, const struct order *order,
		      const int link_fds[2])
{
	/* Slurm does not know of an mpirun's ranks, so their number is the user's word too. */
	uint64_t ranks =
		MAX(terms->tasks, MIN(order->ranks_on_node, (uint64_t)idset_count(&terms->cpus)));
	struct idset cpus = idset_or(&order->cpus, &order->injector_cpus);
	size_t length = strlen(terms->name);

	if (strncmp(order->name, terms->name, length) != 0 || order->name[length] != '-')
		return fail("the name of a run in this step must start with '%s-'", terms->name);
	if (!idset_count(&order->cpus) || !idset_within(&cpus, &terms->cpus))
		return fail("CPU %s is not all this step's; choose from %s", idset_text(&cpus).s,
			    idset_text(&terms->cpus).s);
	if (order->link != LINK_NONE && !(is_file(link_fds[0]) && is_file(link_fds[1])))
		return fail(
			"the link's capture must go to plain files; choose another --out, or --link none");
	return terms_check_limits(terms, &order->limits, ranks) ?: check_reach(terms, order);
}

int terms_check_steward(const struct step_terms *terms)
{
	struct lease step;

	lease_read(terms->name, &step);
	return lease_is_held(&step) ? 0 : fail("this step's steward has gone; submit again");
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

int terms_check_room(const struct step_terms *terms)
{
	struct tally tally = { terms->name, 0 };

	lease_end_abandoned();
	lease_for_each(count_lease, &tally);
	if (tally.leases >= terms->max_leases)
		return fail(
			"this job has %d steps and runs on the node already; wait for one, or ask for more CPUs",
			tally.leases);
	return 0;
}

int terms_check_process(const struct step_terms *terms, pid_t pid)
{
	struct path cgroup;

	if (pid <= 0 || cgroup_of_pid(pid, &cgroup) || !cgroup_within(cgroup.s, terms->cgroup.s))
		return fail("process %d is not in the step %s; start tieremu inside it", pid,
			    terms->name);
	return 0;
}

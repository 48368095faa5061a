// SPDX-License-Identifier: MIT
/* Judges a step's request for the SPANK plugin. The --tier-* values are a user's word. */
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/limit_flags.h"
#include "cli/verbs.h"
#include "helper/step_protocol.h"
#include "helper/step_server.h"
#include "machine/cgroup.h"
#include "machine/process.h"

#define DEFAULT_MAX_LATENCY_NS (10 * NS_PER_US)
#define MAX_GROUPS 4096
#define SPARE_LEASES 4
#define NODE_WIDE_EXCLUSIVE 0
/* Slurm's cgroup/v2 plugin puts each task in STEP/user/task_N. */
#define USER_CGROUP "/user"

struct request {
	const char *name;
	const char *group;
	uint64_t user;
	uint64_t pid;
	struct limit_flags asked;
};

static int check_group(const char *name, uid_t uid)
{
	const struct passwd *user = getpwuid(uid);
	const struct group *group = getgrnam(name);
	int count = MAX_GROUPS;
	gid_t groups[MAX_GROUPS], wanted;

	if (!group)
		return fail(
			"plugstack.conf names the group '%s', and there is none; tell your admin",
			name);
	wanted = group->gr_gid;
	if (user && getgrouplist(user->pw_name, user->pw_gid, groups, &count) > 0)
		for (int i = 0; i < count; i++)
			if (groups[i] == wanted)
				return 0;
	return fail("--tier-* options are for the group '%s' here; ask your admin to add you",
		    name);
}

static int find_cgroup(pid_t task, struct path *cgroup)
{
	char *leaf = cgroup_of_pid(task, cgroup) ? NULL : strstr(cgroup->s, USER_CGROUP "/task_");

	if (!leaf)
		return fail(
			"Slurm keeps this step in no cgroup v2; ask your admin for ProctrackType=proctrack/cgroup");
	leaf[strlen(USER_CGROUP)] = '\0';
	return 0;
}

/* A cap holds on local CPUs only, and Slurm knows nothing of the tiers. */
static int choose_cpus(struct step_policy *policy, const struct tiers *tiers)
{
	struct path own = cgroup_file(policy->cgroup.s, "cpuset.cpus");
	struct idset given, confined, foreign;

	if (read_idset(cgroup_file(policy->cgroup.s, "cpuset.cpus.effective").s, &given) ||
	    read_idset(own.s, &confined))
		return fail("this step has no cpuset; ask your admin for TaskPlugin=task/cgroup");
	policy->cpus = idset_and(&given, &tiers->local_cpus);
	/* Where Slurm confines no step, each seems to have them all. */
	policy->exclusive = idset_within(&tiers->local_cpus, &confined);
	foreign = idset_minus(&given, &tiers->local_cpus);
	if (!idset_count(&policy->cpus))
		return fail(
			"Slurm gave this step only CPU %s, of the remote tier; submit with --exclusive",
			idset_text(&given).s);
	if (!idset_count(&foreign))
		return 0;
	if ((uint64_t)idset_count(&policy->cpus) < policy->tasks)
		return fail(
			"only CPU %s of this step is in the local tier, for %d tasks; ask for fewer on a node, with --exclusive",
			idset_text(&policy->cpus).s, (int)policy->tasks);
	warning("CPU %s is in the remote tier, so this step runs on CPU %s", idset_text(&foreign).s,
		idset_text(&policy->cpus).s);
	return write_text(own.s, "%s", idset_text(&policy->cpus).s);
}

/* A step and a run for each CPU of the job, whose cgroup is two above the tasks'. */
static int allowed_leases(const struct step_policy *policy)
{
	struct idset cpus = { 0 };

	read_idset(cgroup_file(policy->cgroup.s, "../../cpuset.cpus.effective").s, &cpus);
	return 2 * idset_count(&cpus) + SPARE_LEASES;
}

static int admit(const struct request *request, struct step_policy *policy)
{
	const struct limit_flags *asked = &request->asked;
	struct tiers tiers;

	if (request->group && check_group(request->group, policy->user))
		return -1;
	if (asked->local.is_percent && !asked->footprint.bytes)
		return fail("%g%% of what? Add --tier-footprint SIZE, or give a size",
			    asked->local.percent);
	if (tiers_read(&tiers))
		return fail("tieremu is not up on this node; ask your admin which nodes have it");
	if (cgroup_check() || find_cgroup(request->pid, &policy->cgroup) ||
	    limits_apply(asked, &tiers, &policy->limits) ||
	    policy_check_limits(policy, &policy->limits, 1) || choose_cpus(policy, &tiers))
		return -1;
	policy->max_leases = allowed_leases(policy);
	return step_server_start(policy);
}

int cmd_slurm_step(int argc, char **argv)
{
	struct step_policy policy = { .limits = NO_LIMITS,
				      .max_latency_ns = DEFAULT_MAX_LATENCY_NS };
	struct request request = { 0 };
	int node_wide = NODE_WIDE_EXCLUSIVE;
	const struct flag flags[] = {
		FLAG("max-latency", "TIME", flag_time, &policy.max_latency_ns,
		     "the most that a user may add (default 10us)"),
		FLAG("min-local", "SIZE", flag_size, &policy.min_local_bytes,
		     "the lowest cap that a step may have (default 0)"),
		FLAG("group", "NAME", flag_text, &request.group,
		     "whose members may ask (default: all)"),
		FLAG("node-wide", "exclusive|never", flag_choice, &node_wide,
		     "which steps may use what affects the whole node"),
		FLAG("name", "NAME", flag_text, &request.name, "of the step's job"),
		FLAG("user", "UID", flag_count, &request.user, "the step's", .max = UINT32_MAX - 1),
		FLAG("pid", "PID", flag_count, &request.pid, "one of its tasks", .min = 1,
		     .max = INT32_MAX),
		FLAG("tasks", "N", flag_count, &policy.tasks, "on this node", .min = 1,
		     .max = UINT16_MAX),
		FLAG("tier-local", "SIZE|PCT%|max", flag_share, &request.asked.local,
		     "as run's --local"),
		FLAG("tier-latency", "[+]TIME", flag_latency, &request.asked.latency,
		     "as run's --latency"),
		FLAG("tier-footprint", "SIZE", flag_size, &request.asked.footprint.bytes,
		     "what a percentage is of"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu " STEP_VERB, "FLAGS",
		"For the SPANK plugin to start. The first four flags are its settings in plugstack.conf.",
		flags, 0
	};

	close_range(STDERR_FILENO + 1, ~0U, 0);
	if (parse_flags(&usage, argc, argv) < 0) {
		if (!strstr(last_error(), "--tier-"))
			record_error("plugstack.conf is wrong (%s); tell your admin", last_error());
		return report_error(EXIT_USAGE);
	}
	if (!request.name || !request.pid || !policy.tasks)
		return give_up(EXIT_USAGE,
			       "'" STEP_VERB
			       "' is for the SPANK plugin to start; use sbatch --tier-local");
	snprintf(policy.name, sizeof(policy.name), "%s", request.name);
	policy.user = request.user;
	policy.node_wide_allowed = node_wide == NODE_WIDE_EXCLUSIVE;
	return need_root(STEP_VERB) || admit(&request, &policy) ? report_error(EXIT_FAILURE)
								: EXIT_SUCCESS;
}

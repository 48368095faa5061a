/* SPDX-License-Identifier: MIT */
/* What one step of a Slurm job has on this node, and what its user may ask of root. */
#ifndef TIEREMU_HELPER_STEP_POLICY_H
#define TIEREMU_HELPER_STEP_POLICY_H

#include "machine/job.h"

struct job_request;

struct step_policy {
	/* Of its job. The names of its runs start with it, and a '-'. Empty outside a step. */
	char name[JOB_NAME_MAX + 1];
	/* Holds the tasks' cgroups. */
	struct path cgroup;
	uid_t user;
	uint64_t tasks;
	/* Its CPUs in the local tier. */
	struct idset cpus;
	struct limits limits;
	/* For all steps of its Slurm job, and their runs. The module has room for only so many. */
	int max_leases;
	/* The admin's. */
	uint64_t max_latency_ns;
	uint64_t min_local_bytes;
	bool node_wide_allowed;
	/* Slurm has given it every local CPU. */
	bool exclusive;
};

/* Whether it may have what reaches other jobs: the link, the pool, the balloon, the counters. */
bool policy_reach_node(const struct step_policy *policy);
/* @limits are those of one of @sharers jobs that divide the step. */
int policy_check_limits(const struct step_policy *policy, const struct limits *limits,
			uint64_t sharers);
int policy_check_request(const struct step_policy *policy, const struct job_request *request,
			 const int link_fds[2]);
/* These two under the state lock, before a lease begins. The first is for a run. */
int policy_check_server(const struct step_policy *policy);
int policy_check_room(const struct step_policy *policy);
/* Fails unless @pid is in one of the step's cgroups. */
int policy_check_process(const struct step_policy *policy, pid_t pid);

#endif

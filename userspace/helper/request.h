/* SPDX-License-Identifier: MIT */
/* What a run asks of its helper, and what it gets back. */
#ifndef TIEREMU_HELPER_REQUEST_H
#define TIEREMU_HELPER_REQUEST_H

#include <sys/types.h>

#include "base/loi.h"
#include "helper/injectors.h"
#include "link/link.h"
#include "machine/job.h"
#include "machine/link_model.h"

/* Both ends are the same program, so these travel as they are. */
struct job_request {
	char name[JOB_NAME_MAX + 1];
	struct limits limits;
	bool by_waste;
	/* By the module's sensor. */
	bool profiled;
	bool prefetchers_off;
	uint64_t pool_bytes;
	enum sensor sensor;
	struct link_model link_model;
	struct idset cpus;
	struct idset injector_cpus;
	/* NAN for no lbench. With a range it is the top of that, and with the probe 0. */
	double loi;
	struct loi_range loi_range;
	/* lbench probes the link, and does not inject. */
	bool ic;
	enum link_tool link;
	uint64_t interval_ns;
	/* In a Slurm step: those that divide its cap. */
	uint64_t ranks_on_node;
	/* A child of the caller, which waits to be let go; or with @attaches, one that runs. */
	pid_t pid;
	bool attaches;
	/* What to attach in place of @pid, or empty. */
	struct path cgroup;
};

/* Names the first thing in @request that reaches other users' work, or is NULL. */
const char *request_node_wide_part(const struct job_request *request);
/* This does too, and is apart since a run can do without it. */
#define CAPTURE_PART "capturing the link"
#define FINE_DELAY_PART "--fine-delay"

struct job_outcome {
	struct link_totals link;
	struct interference interference;
	/* Processes that outlived the program, and were let out of the job, or in a step killed. */
	int survivors;
	/* Taken from the balloon to avert an OOM kill. */
	uint64_t waste_oom_bytes;
};

/* What the helper opens for a run. Each is -1 where the request has no use for it. */
struct job_files {
	/* The module's heat file, for a profiled job. */
	int heat_fd;
	/* lbench's meter. */
	int meter_fd;
};

#define NO_JOB_FILES ((struct job_files){ -1, -1 })

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job: a cgroup, its settings, and what it has come to.
 *
 * job_mutex guards the list of running jobs, every job's settings, and the arming of the
 * mechanisms' hooks. It comes after configfs's locks, and before the CPU hotplug lock and those of
 * kprobes, tracepoints and cgroups. Reclaim can run under it. So no work item, hotplug callback,
 * OOM notifier or request to the pool takes it: they find jobs under RCU, as the hooks do, and read
 * settings with READ_ONCE().
 *
 * A job is freed with the last reference to its configfs item. Removing its folder stops it, and
 * until then pins the module. A running job holds its cgroup and that cgroup's memory controller.
 * Either may be removed under it: their structures stay, and the job shows as not running.
 */
#ifndef TIEREMU_JOB_H
#define TIEREMU_JOB_H

#include <linux/cgroup.h>
#include <linux/configfs.h>

#include "core/base.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* clang-format off */
/* Each is a file of the job, with these bounds. */
#define JOB_SETTINGS(DO) \
	DO(local_bytes, .max = MAX_SIZE_BYTES, .unlimited = true) \
	DO(local_percent, .max = 100, .unlimited = true) \
	DO(footprint_bytes, .max = MAX_SIZE_BYTES) \
	DO(reserve_bytes, .max = MAX_SIZE_BYTES) \
	DO(count_page_cache, .max = 1) \
	DO(ignore_mapped_files, .max = 1) \
	DO(keep_huge_pages, .max = 1) \
	DO(kernel_tiering, .max = 1) \
	DO(interleave_local, .max = MAX_INTERLEAVE) \
	DO(interleave_remote, .max = MAX_INTERLEAVE) \
	DO(extra_latency_ns, .max = MAX_LATENCY_NS) \
	DO(charge_local, .max = 1) \
	DO(fine_delay, .max = 1) \
	DO(wait_percent, .max = MAX_WAIT_PERCENT) \
	DO(blind_waits_per_s, .max = MAX_BLIND_WAITS_PER_S) \
	DO(read_percent, .max = 100) \
	DO(request_latency_ns, .max = MAX_REQUEST_NS)
/* clang-format on */

#define DECLARE_FIELD(name, ...) u64 name;

struct job_settings {
	JOB_SETTINGS(DECLARE_FIELD)
};

/* One for each CPU, which alone writes it. The mechanisms' cpu_bytes follow it. */
struct job_counters {
	JOB_COUNTERS(DECLARE_FIELD)
};

/* The mechanisms' job_bytes follow it. */
struct job {
	struct config_item item;
	struct list_head list;
	struct job_settings settings;
	/* Goes up whenever a decision that a CPU has cached may no longer hold. */
	unsigned int generation;
	/* Fixed while it runs. */
	bool paged;
	const char *sensor_name;

	/* Set while it runs. */
	char *path;
	struct cgroup *cgroup;
	struct mem_cgroup *memcg;

	struct job_counters __percpu *counters;
	/* In pages. */
	atomic_long_t peak_local;
	atomic_long_t peak_remote;

	/* Hints between mechanisms, with no lock. The first is in WHOLEs of its pages. */
	unsigned int remote_share;
	bool needs_small_pages;
};

#define job_count(job, counter, amount) this_cpu_add((job)->counters->counter, amount)
#define job_total(job, counter) job_sum(job, offsetof(struct job_counters, counter))

static inline struct job *to_job(struct config_item *item)
{
	return container_of(item, struct job, item);
}

extern struct mutex job_mutex;
extern struct list_head running_jobs;

struct job *job_create(void);
void job_free(struct job *job);
int job_configure(struct job *job, struct job_settings *next);
int job_start(struct job *job, const char *path);
void job_stop(struct job *job);
struct job *job_on(const char *path);
struct job *job_of(struct task_struct *task);
u64 job_sum(const struct job *job, size_t offset);
int job_read_nodes(const struct job *job, nodemask_t *nodes);
int job_read_cpus(const struct job *job, struct cpumask *cpus);

#endif

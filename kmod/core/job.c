// SPDX-License-Identifier: GPL-2.0
/* A job's life: created, configured, started on a cgroup, changed while it runs, stopped. */
#include <linux/rculist.h>
#include <linux/slab.h>

#include "core/mechanism.h"
#include "core/trace.h"

#define MAX_JOBS 256

DEFINE_MUTEX(job_mutex);
LIST_HEAD(running_jobs);

/* Call under rcu_read_lock(). Jobs do not overlap, so at most one matches. */
struct job *job_of(struct task_struct *task)
{
	struct job *job;

	if (task->flags & PF_KTHREAD)
		return NULL;
	list_for_each_entry_rcu(job, &running_jobs, list)
		if (task_under_cgroup_hierarchy(task, job->cgroup))
			return job;
	return NULL;
}

/* The running job whose cgroup was given as @path, or NULL. A removed cgroup's path is reused. */
struct job *job_on(const char *path)
{
	struct job *job;

	lockdep_assert_held(&job_mutex);
	list_for_each_entry(job, &running_jobs, list)
		if (!strcmp(job->path, path) && !css_is_dying(&job->memcg->css))
			return job;
	return NULL;
}

u64 job_sum(const struct job *job, size_t offset)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*(u64 *)((void *)per_cpu_ptr(job->counters, cpu) + offset));
	return sum;
}

struct job *job_create(void)
{
	struct job *job = kzalloc(job_bytes, GFP_KERNEL);
	int error;

	if (!job)
		return NULL;
	job->settings.local_bytes = NO_LIMIT;
	job->settings.local_percent = NO_LIMIT;
	job->settings.wait_percent = 100;
	job->counters = __alloc_percpu(job_cpu_bytes, sizeof(u64));
	error = job->counters ? 0 : -ENOMEM;
	for_each_mechanism(ops)
		error = error ?: call_mechanism(ops, create, job);
	if (!error)
		return job;
	job_free(job);
	return NULL;
}

void job_free(struct job *job)
{
	for_each_mechanism(ops)
		if (ops->free)
			ops->free(job);
	free_percpu(job->counters);
	kfree(job);
}

#define TAKE_SETTING(name, ...) WRITE_ONCE(job->settings.name, next->name);

/* Takes all of @next, or none. */
int job_configure(struct job *job, struct job_settings *next)
{
	int error = 0;

	lockdep_assert_held(&job_mutex);
	for_each_mechanism(ops)
		error = error ?: call_mechanism(ops, prepare, job, next);
	if (!error) {
		JOB_SETTINGS(TAKE_SETTING)
	}
	for_each_mechanism(ops)
		if (ops->apply)
			ops->apply(job);
	WRITE_ONCE(job->generation, job->generation + 1);
	return error;
}

static int check_cgroup(struct cgroup *cgroup, struct cgroup_subsys_state *memory, const char *path)
{
	unsigned int count = 0;
	struct job *other;

	if (!cgroup_parent(cgroup))
		return refuse(EINVAL, "the root cgroup cannot be a job; name one below it\n");
	if (!memory || memory->cgroup != cgroup)
		return refuse(
			EINVAL,
			"%s has no memory controller; write +memory to its parent's cgroup.subtree_control\n",
			path);
	list_for_each_entry(other, &running_jobs, list) {
		if (cgroup_is_descendant(cgroup, other->cgroup) ||
		    cgroup_is_descendant(other->cgroup, cgroup))
			return refuse(EBUSY, "%s overlaps the job on %s; jobs cannot nest\n", path,
				      other->path);
		count++;
	}
	if (count >= MAX_JOBS)
		return refuse(ENOSPC, "%d jobs run already; remove one\n", MAX_JOBS);
	return 0;
}

/* Stops the mechanisms before @failed, which is NULL for all, and lets go of the cgroup. */
static void release(struct job *job, const struct mechanism_ops *failed)
{
	unsigned int count = 0;

	while (mechanisms[count] != failed)
		count++;
	while (count--)
		if (mechanisms[count]->stop)
			mechanisms[count]->stop(job);
	css_put(&job->memcg->css);
	cgroup_put(job->cgroup);
	kfree(job->path);
	job->memcg = NULL;
	WRITE_ONCE(job->cgroup, NULL);
	job->path = NULL;
}

static int take_cgroup(struct job *job, const char *path)
{
	struct cgroup *cgroup = cgroup_get_from_path(path);
	struct cgroup_subsys_state *memory;
	int error;

	if (IS_ERR(cgroup))
		return refuse(ENOENT, "no cgroup %s; give its path below " CGROUP_MOUNT "\n", path);
	memory = cgroup_get_e_css(cgroup, &memory_cgrp_subsys);
	error = check_cgroup(cgroup, memory, path);
	job->path = error ? NULL : kstrdup(path, GFP_KERNEL);
	if (!job->path) {
		if (memory)
			css_put(memory);
		cgroup_put(cgroup);
		return error ?: -ENOMEM;
	}
	job->cgroup = cgroup;
	job->memcg = mem_cgroup_from_css(memory);
	return 0;
}

int job_start(struct job *job, const char *path)
{
	struct job_settings settings = job->settings;
	int error;

	lockdep_assert_held(&job_mutex);
	if (job->cgroup)
		return refuse(EBUSY, "the job runs on %s already; make another\n", job->path);
	error = take_cgroup(job, path);
	if (error)
		return error;
	for_each_mechanism(ops) {
		error = call_mechanism(ops, start, job);
		if (error) {
			release(job, ops);
			return error;
		}
	}
	trace_tieremu_job_start(job);
	list_add_tail_rcu(&job->list, &running_jobs);
	error = job_configure(job, &settings);
	if (error)
		job_stop(job);
	return error;
}

void job_stop(struct job *job)
{
	lockdep_assert_held(&job_mutex);
	if (!job->cgroup)
		return;
	list_del_rcu(&job->list);
	synchronize_rcu();
	release(job, NULL);
	trace_tieremu_job_stop(job);
}

// SPDX-License-Identifier: GPL-2.0
/* A job's life: created, configured, started on a cgroup, changed while it runs, stopped. */
#include <linux/rculist.h>
#include <linux/slab.h>

#include "tieremu.h"
#include "core/trace.h"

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

u64 job_counter(const struct job *job, enum job_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(job->cpus, cpu)->counters[counter]);
	return sum;
}

struct job *job_create(void)
{
	struct job *job = kzalloc(sizeof(*job), GFP_KERNEL);

	if (!job)
		return NULL;
	job->settings.local_bytes = NO_LIMIT;
	job->settings.local_percent = NO_LIMIT;
	job->settings.wait_percent = 100;
	job->cap_pages = LONG_MAX;
	job->uses_pmu = pmu_has_events();
	INIT_WORK(&job->recount, usage_recount);
	raw_spin_lock_init(&job->claim_lock);
	job->nr_claims = max(2 * num_online_cpus(), 16U);
	job->claims = kcalloc(job->nr_claims, sizeof(*job->claims), GFP_KERNEL);
	job->cpus = alloc_percpu(struct job_cpu);
	if (!job->claims || !job->cpus || !zalloc_cpumask_var(&job->counted_cpus, GFP_KERNEL)) {
		job_free(job);
		return NULL;
	}
	return job;
}

void job_free(struct job *job)
{
	heat_free(job->heat);
	slots_free(&job->accounts);
	slots_free(&job->samplers);
	free_percpu(job->flush_lists);
	free_percpu(job->cpus);
	free_cpumask_var(job->counted_cpus);
	kfree(job->claims);
	kfree(job);
}

/* A paged job has no remote loads to sense: it waits in the pool's requests. */
static int check_sensor(const struct job *job, const struct job_settings *settings)
{
	if (settings->charge_local && job->uses_pmu && !pmu_counts_local())
		return refuse(EINVAL, "no pmu event counts the local tier; use pagetable\n");
	return 0;
}

/* Those of its cpuset, which may have grown. Others on the machine keep theirs. */
static int take_counters(struct job *job)
{
	cpumask_var_t cpus;
	int error;

	if (!job->uses_pmu)
		return 0;
	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	error = cpuset_read_cpus(job->path, cpus);
	if (!error)
		pmu_take_cpus(job->counted_cpus, cpus);
	free_cpumask_var(cpus);
	return error;
}

static void release_counters(struct job *job)
{
	if (!job->uses_pmu)
		return;
	pmu_release_cpus(job->counted_cpus);
	pmu_put();
}

static int start_timing(struct job *job)
{
	int error;

	if (job->paged)
		return 0;
	if (job->timed)
		return take_counters(job);
	/* The sensor or its events may have changed since the settings were taken. */
	error = check_sensor(job, &job->settings);
	if (error)
		return error;
	error = inject_prepare(job, job->memcg) ?: job->uses_pmu ? pmu_get() : 0;
	if (error)
		return error;
	error = take_counters(job) ?: inject_get();
	if (error) {
		release_counters(job);
		return error;
	}
	job->epoch++;
	/* Pairs with the acquire in the injector, which then sees the job's tables. */
	smp_store_release(&job->timed, true);
	inject_resync();
	return 0;
}

static void stop_timing(struct job *job)
{
	if (!job->timed)
		return;
	WRITE_ONCE(job->timed, false);
	inject_resync();
	inject_put();
	release_counters(job);
}

static bool needs_timing(const struct job *job)
{
	return job->settings.extra_latency_ns || job->profiled || link_is_on();
}

/* Only a running job can be profiled. */
int job_set_profiled(struct job *job, bool profiled)
{
	int error = profiled ? start_timing(job) : 0;

	lockdep_assert_held(&job_mutex);
	/* Pairs with the acquire in heat_file_tick(), which then sees the job's heat. */
	smp_store_release(&job->profiled, profiled && !error);
	if (!needs_timing(job))
		stop_timing(job);
	return error;
}

/*
 * Every job's traffic loads the modelled link, so all are timed while there is one. The writer pays
 * for their tables, or one job that is at its limit could deny the link to all.
 */
int job_set_link(u64 bytes_per_s)
{
	struct job *job;
	int error = 0;

	lockdep_assert_held(&job_mutex);
	list_for_each_entry(job, &running_jobs, list)
		if (!error && bytes_per_s != NO_LIMIT && !job->paged)
			error = inject_prepare(job, NULL) ?: start_timing(job);
	if (!error)
		link_set_rate(bytes_per_s);
	list_for_each_entry(job, &running_jobs, list)
		if (!needs_timing(job))
			stop_timing(job);
	return error;
}

static int check_settings(const struct job_settings *settings, bool running)
{
	u64 local_bytes = (u64)tier_pages(&tiers.local) << PAGE_SHIFT;

	if (running && settings->local_percent != NO_LIMIT && !settings->footprint_bytes)
		return refuse(EINVAL,
			      "local_percent is a share of footprint_bytes; set that too\n");
	if (settings->local_bytes != NO_LIMIT && settings->local_bytes > local_bytes)
		return refuse(ERANGE, "a cap of %llu bytes is above the local tier's %llu\n",
			      settings->local_bytes, local_bytes);
	return 0;
}

/* Takes all of @settings, or none. */
int job_configure(struct job *job, const struct job_settings *settings)
{
	struct job_settings next = *settings;
	u64 cap;
	int error;

	lockdep_assert_held(&job_mutex);
	if (next.local_percent != NO_LIMIT)
		next.local_bytes = next.footprint_bytes * next.local_percent / 100;
	error = check_settings(&next, job->cgroup);
	if (!error)
		error = check_sensor(job, &next);
	if (!error && job->cgroup && (next.extra_latency_ns || job->timed))
		error = start_timing(job);
	if (error)
		return error;

	job->settings.local_bytes = next.local_bytes;
	job->settings.local_percent = next.local_percent;
	job->settings.footprint_bytes = next.footprint_bytes;
	WRITE_ONCE(job->settings.extra_latency_ns, next.extra_latency_ns);
	WRITE_ONCE(job->settings.count_page_cache, next.count_page_cache);
	WRITE_ONCE(job->settings.ignore_mapped_files, next.ignore_mapped_files);
	WRITE_ONCE(job->settings.keep_huge_pages, next.keep_huge_pages);
	WRITE_ONCE(job->settings.request_latency_ns, next.request_latency_ns);
	WRITE_ONCE(job->settings.reserve_bytes, next.reserve_bytes);
	WRITE_ONCE(job->settings.interleave_local, next.interleave_local);
	WRITE_ONCE(job->settings.interleave_remote, next.interleave_remote);
	WRITE_ONCE(job->settings.charge_local, next.charge_local);
	WRITE_ONCE(job->settings.wait_percent, next.wait_percent);
	WRITE_ONCE(job->settings.blind_waits_per_s, next.blind_waits_per_s);
	cap = next.local_bytes - min(next.local_bytes, next.reserve_bytes);
	WRITE_ONCE(job->cap_pages, next.local_bytes == NO_LIMIT ? LONG_MAX : cap >> PAGE_SHIFT);
	WRITE_ONCE(job->generation, job->generation + 1);
	if (!needs_timing(job))
		stop_timing(job);
	return 0;
}

static int check_cpuset(const char *path)
{
	nodemask_t nodes;
	int error = cpuset_read_nodes(path, &nodes);

	if (!error && !nodes_intersects(nodes, tiers.remote))
		return refuse(EINVAL, "%s may not use node %*pbl; add it to cpuset.mems\n", path,
			      nodemask_pr_args(&tiers.remote));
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

int job_start(struct job *job, const char *path)
{
	struct cgroup_subsys_state *memory;
	struct cgroup *cgroup;
	int error;

	lockdep_assert_held(&job_mutex);
	if (job->cgroup)
		return refuse(EBUSY, "the job runs on %s already; make another\n", job->path);
	error = check_settings(&job->settings, true);
	if (error)
		return error;
	cgroup = cgroup_get_from_path(path);
	if (IS_ERR(cgroup))
		return refuse(ENOENT, "no cgroup %s; give its path below " CGROUP_MOUNT "\n", path);
	memory = cgroup_get_e_css(cgroup, &memory_cgrp_subsys);
	error = check_cgroup(cgroup, memory, path) ?: job->paged ? 0 : check_cpuset(path);
	if (error)
		goto put;

	job->path = kstrdup(path, GFP_KERNEL);
	error = job->path ? steer_get() : -ENOMEM;
	if (error)
		goto free_path;
	job->cgroup = cgroup;
	job->memcg = mem_cgroup_from_css(memory);
	usage_recount(&job->recount);
	trace_tieremu_job_start(job);
	list_add_tail_rcu(&job->list, &running_jobs);

	error = needs_timing(job) ? start_timing(job) : 0;
	if (error)
		job_stop(job);
	return error;

free_path:
	kfree(job->path);
	job->path = NULL;
put:
	if (memory)
		css_put(memory);
	cgroup_put(cgroup);
	return error;
}

void job_stop(struct job *job)
{
	lockdep_assert_held(&job_mutex);
	if (!job->cgroup)
		return;
	stop_timing(job);
	list_del_rcu(&job->list);
	synchronize_rcu();
	cancel_work_sync(&job->recount);
	steer_put();
	trace_tieremu_job_stop(job);

	css_put(&job->memcg->css);
	cgroup_put(job->cgroup);
	kfree(job->path);
	job->memcg = NULL;
	job->cgroup = NULL;
	job->path = NULL;
}

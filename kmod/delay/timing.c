// SPDX-License-Identifier: GPL-2.0
/* A job is timed, by its sensor, while it has a latency or an observer, or there is a link. */
#include <linux/sched/mm.h>

#include "delay/delay.h"
#include "link/link.h"

#define MAX_SENSORS 8

static const struct sensor_ops *sensors[MAX_SENSORS + 1] __ro_after_init;
static size_t account_bytes __ro_after_init = sizeof(struct account);

int __init sensor_register(struct sensor_ops *sensor)
{
	static unsigned int count __initdata;

	if (WARN_ON(count == MAX_SENSORS))
		return -ENOSPC;
	sensors[count++] = sensor;
	sensor->thread_offset = account_bytes;
	account_bytes += ALIGN(sensor->thread_bytes, sizeof(u64));
	return 0;
}

/* The first that is ready, and has this @name if one is given. */
static int choose_sensor(struct job *job, const char *name)
{
	for (const struct sensor_ops *const *at = sensors; *at; at++) {
		const struct sensor_ops *sensor = *at;

		if (name && !sysfs_streq(name, sensor->name))
			continue;
		if (sensor->is_ready && !sensor->is_ready()) {
			if (!name)
				continue;
			return refuse(
				EINVAL,
				"the %s sensor has no events; write pmu_events, or use pagetable\n",
				sensor->name);
		}
		timing_of(job)->sensor = sensor;
		WRITE_ONCE(job->sensor_name, sensor->name);
		return 0;
	}
	return refuse(EINVAL, "sensor takes pmu or pagetable\n");
}

static ssize_t job_sensor_show(struct config_item *item, char *page)
{
	return sprintf(page, "%s\n", READ_ONCE(to_job(item)->sensor_name));
}

static ssize_t job_sensor_store(struct config_item *item, const char *text, size_t count)
{
	int error;

	mutex_lock(&job_mutex);
	if (to_job(item)->cgroup)
		error = refuse(EBUSY, "a job keeps its sensor once it runs; make another\n");
	else
		error = choose_sensor(to_job(item), text);
	mutex_unlock(&job_mutex);
	return error ?: count;
}
CONFIGFS_ATTR(job_, sensor);

/* With no @payer, they are charged to the current task's cgroup. */
static int make_tables(struct job *job, struct mem_cgroup *payer)
{
	struct mem_cgroup *writers = set_active_memcg(payer);
	struct timing *timing = timing_of(job);
	int error = slots_init(&timing->accounts, max(8 * num_online_cpus(), 256U), account_bytes);

	for (const struct sensor_ops *one = timing->sensor; one && !error; one = one->stand_in)
		error = call_mechanism(one, make_tables, job);
	set_active_memcg(writers);
	if (error)
		return refuse(ENOMEM, "no memory for the sensor's tables of %s; raise memory.max\n",
			      job->path);
	return 0;
}

/* A paged job has no remote loads to sense: it waits in the pool's requests. */
static int start_timing(struct job *job, const struct job_settings *settings)
{
	struct timing *timing = timing_of(job);
	const struct sensor_ops *sensor = timing->sensor;
	int error;

	if (job->paged)
		return 0;
	if (timing->timed)
		return call_mechanism(sensor, start, job);
	/* What the sensor can do may have changed since the settings were taken. */
	error = call_mechanism(sensor, check, settings) ?: make_tables(job, job->memcg);
	if (error)
		return error;
	error = call_mechanism(sensor, start, job) ?: inject_get();
	if (error) {
		if (sensor->stop)
			sensor->stop(job);
		return error;
	}
	timing->epoch++;
	WRITE_ONCE(job->needs_small_pages, sensor->needs_small_pages);
	/* Pairs with the acquire in the injector, which then sees the job's tables. */
	smp_store_release(&timing->timed, true);
	inject_resync();
	return 0;
}

static void stop_timing(struct job *job)
{
	struct timing *timing = timing_of(job);

	if (!timing->timed)
		return;
	WRITE_ONCE(timing->timed, false);
	WRITE_ONCE(job->needs_small_pages, false);
	inject_resync();
	inject_put();
	if (timing->sensor->stop)
		timing->sensor->stop(job);
}

static bool needs_timing(const struct job *job, const struct job_settings *settings)
{
	return settings->extra_latency_ns || timing_of(job)->observer || link_is_on();
}

static int check_softirqs(void)
{
	if (costs.softirqs_are_threaded)
		return refuse(
			EOPNOTSUPP,
			"this kernel runs softirqs in threads, so no task can be delayed; boot without threadirqs\n");
	return 0;
}

static int prepare(struct job *job, struct job_settings *next)
{
	int error = call_mechanism(timing_of(job)->sensor, check, next);

	/* Until it runs, it may yet become a paged job. */
	if (!error && !job->paged && (next->extra_latency_ns || (job->cgroup && link_is_on())))
		error = check_softirqs();
	return !error && job->cgroup && needs_timing(job, next) ? start_timing(job, next) : error;
}

static void stop_if_idle(struct job *job)
{
	if (!needs_timing(job, &job->settings))
		stop_timing(job);
}

/* Only a running job can be given one. NULL takes it away, and ticks may call it a while yet. */
int timing_observe(struct job *job, observer_t observer)
{
	int error = observer ? start_timing(job, &job->settings) : 0;

	lockdep_assert_held(&job_mutex);
	/* Pairs with the acquire in the tick, which then sees what the observer has set up. */
	smp_store_release(&timing_of(job)->observer, error ? NULL : observer);
	stop_if_idle(job);
	return error;
}

/*
 * Every job's traffic loads the modelled link, so all are timed while there is one. The writer pays
 * for their tables, or one job that is at its limit could deny the link to all.
 */
static int set_link(u64 bytes_per_s)
{
	struct job *job;
	int error = 0;

	mutex_lock(&job_mutex);
	list_for_each_entry(job, &running_jobs, list)
		if (!error && bytes_per_s != NO_LIMIT && !job->paged)
			error = check_softirqs() ?: make_tables(job, NULL) ?: start_timing(job, &job->settings);
	if (!error)
		link_set_rate(bytes_per_s);
	list_for_each_entry(job, &running_jobs, list)
		stop_if_idle(job);
	mutex_unlock(&job_mutex);
	return error;
}

NUMBER_FILE(link_bytes_per_s, link_rate(), set_link, MIN_LINK_BYTES_PER_S, MAX_LINK_BYTES_PER_S,
	    .unlimited = true);

static int create(struct job *job)
{
	return choose_sensor(job, NULL);
}

static void free_accounts(struct job *job)
{
	slots_free(&timing_of(job)->accounts);
}

MECHANISM(timing) = {
	.files = FILES(&root_attr_link_bytes_per_s),
	.job_files = FILES(&job_attr_sensor),
	.job_bytes = sizeof(struct timing),
	.create = create,
	.free = free_accounts,
	.stop = stop_timing,
	.prepare = prepare,
	.apply = stop_if_idle,
};

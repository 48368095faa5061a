// SPDX-License-Identifier: GPL-2.0
/* The folder jobs/, and the files of each job in it. */
#include <linux/module.h>
#include <linux/slab.h>

#include "tieremu.h"

static const char *const counter_names[NR_JOB_COUNTERS] = {
	[COUNT_STEERED_PAGES] = "steered_pages",
	[COUNT_BYPASS_PAGES] = "bypass_pages",
	[COUNT_RUN_NS] = "run_ns",
	[COUNT_UNSENSED_NS] = "unsensed_ns",
	[COUNT_FALLBACK_NS] = "fallback_ns",
	[COUNT_UNLIKE_NS] = "unlike_ns",
	[COUNT_ACCESSES] = "remote_accesses",
	[COUNT_WAITS] = "waits",
	[COUNT_SENSED_WAITS] = "sensed_waits",
	[COUNT_CACHED_ACCESSES] = "cached_accesses",
	[COUNT_OVERLAPPED_ACCESSES] = "overlapped_accesses",
	[COUNT_SATURATED_ACCESSES] = "saturated_accesses",
	[COUNT_MARGINAL_WAITS] = "marginal_waits",
	[COUNT_CROWDED_WAITS] = "crowded_waits",
	[COUNT_SKEWED_WAITS] = "skewed_waits",
	[COUNT_STREAMED_PAGES] = "streamed_pages",
	[COUNT_LINK_BYTES] = "link_bytes",
	[COUNT_LINK_WAIT_NS] = "link_wait_ns",
	[COUNT_QUEUE_NS] = "queue_ns",
	[COUNT_SAMPLES] = "samples",
	[COUNT_HUGE_SAMPLES] = "huge_samples",
	[COUNT_OWED_NS] = "owed_ns",
	[COUNT_DELAY_NS] = "delay_ns",
	[COUNT_OVERHEAD_NS] = "overhead_ns",
	[COUNT_UNPAID_NS] = "unpaid_ns",
	[COUNT_LOCAL_READ_BYTES] = "local_read_bytes",
	[COUNT_REMOTE_READ_BYTES] = "remote_read_bytes",
	[COUNT_LOST_ROUNDS] = "lost_rounds",
	[COUNT_POOL_READS] = "pool_reads",
	[COUNT_POOL_READ_BYTES] = "pool_read_bytes",
	[COUNT_POOL_READ_NS] = "pool_read_ns",
	[COUNT_POOL_LATE_NS] = "pool_late_ns",
	[COUNT_POOL_WRITE_BYTES] = "pool_write_bytes",
	[COUNT_POOL_WRITE_NS] = "pool_write_ns",
	[COUNT_POOL_REFUSALS] = "pool_refusals",
	[COUNT_POOL_KILLS] = "pool_kills",
};

static struct job *to_job(struct config_item *item)
{
	return container_of(item, struct job, item);
}

static ssize_t store_setting(struct job *job, const char *name, size_t offset, struct bounds bounds,
			     const char *text, size_t count)
{
	struct job_settings settings;
	u64 value;
	int error = parse_value(name, text, bounds, &value);

	if (error)
		return error;
	mutex_lock(&job_mutex);
	settings = job->settings;
	*(u64 *)((char *)&settings + offset) = value;
	/* The cap is whichever of the two was written last. */
	if (offset == offsetof(struct job_settings, local_bytes))
		settings.local_percent = NO_LIMIT;
	else if (offset == offsetof(struct job_settings, local_percent))
		settings.local_bytes = NO_LIMIT;
	error = job_configure(job, &settings);
	mutex_unlock(&job_mutex);
	return error ?: count;
}

#define JOB_SETTING(name, ...)                                                                  \
	static ssize_t job_##name##_show(struct config_item *item, char *page)                  \
	{                                                                                       \
		return show_value(page, READ_ONCE(to_job(item)->settings.name));                \
	}                                                                                       \
	static ssize_t job_##name##_store(struct config_item *item, const char *text, size_t n) \
	{                                                                                       \
		return store_setting(to_job(item), #name, offsetof(struct job_settings, name),  \
				     (struct bounds){ __VA_ARGS__ }, text, n);                  \
	}                                                                                       \
	CONFIGFS_ATTR(job_, name)

JOB_SETTING(local_bytes, .max = MAX_SIZE_BYTES, .unlimited = true);
JOB_SETTING(local_percent, .max = 100, .unlimited = true);
JOB_SETTING(footprint_bytes, .max = MAX_SIZE_BYTES);
JOB_SETTING(extra_latency_ns, .max = MAX_LATENCY_NS);
JOB_SETTING(count_page_cache, .max = 1);
JOB_SETTING(ignore_mapped_files, .max = 1);
JOB_SETTING(keep_huge_pages, .max = 1);
JOB_SETTING(request_latency_ns, .max = MAX_REQUEST_NS);
JOB_SETTING(reserve_bytes, .max = MAX_SIZE_BYTES);
JOB_SETTING(interleave_local, .max = MAX_INTERLEAVE);
JOB_SETTING(interleave_remote, .max = MAX_INTERLEAVE);
JOB_SETTING(charge_local, .max = 1);
JOB_SETTING(wait_percent, .max = MAX_WAIT_PERCENT);
JOB_SETTING(blind_waits_per_s, .max = MAX_BLIND_WAITS_PER_S);

static ssize_t job_cgroup_show(struct config_item *item, char *page)
{
	ssize_t length;

	mutex_lock(&job_mutex);
	length = scnprintf(page, PAGE_SIZE, "%s\n", to_job(item)->path ?: "");
	mutex_unlock(&job_mutex);
	return length;
}

static ssize_t job_cgroup_store(struct config_item *item, const char *text, size_t count)
{
	char *path = kstrndup(text, count, GFP_KERNEL);
	int error;

	if (!path)
		return -ENOMEM;
	mutex_lock(&job_mutex);
	error = job_start(to_job(item), strim(path));
	mutex_unlock(&job_mutex);
	kfree(path);
	return error ?: count;
}
CONFIGFS_ATTR(job_, cgroup);

static ssize_t job_sensor_show(struct config_item *item, char *page)
{
	return sprintf(page, "%s\n", READ_ONCE(to_job(item)->uses_pmu) ? "pmu" : "pagetable");
}

static ssize_t job_sensor_store(struct config_item *item, const char *text, size_t count)
{
	bool pmu = sysfs_streq(text, "pmu");
	struct job *job = to_job(item);
	int error = 0;

	mutex_lock(&job_mutex);
	if (!pmu && !sysfs_streq(text, "pagetable"))
		error = refuse(EINVAL, "sensor takes pmu or pagetable\n");
	else if (job->cgroup)
		error = refuse(EBUSY, "a job keeps its sensor once it runs; make another\n");
	else if (pmu && !pmu_has_events())
		error = refuse(
			EINVAL,
			"the pmu sensor has no events; write pmu_events, or use pagetable\n");
	else
		WRITE_ONCE(job->uses_pmu, pmu);
	mutex_unlock(&job_mutex);
	return error ?: count;
}
CONFIGFS_ATTR(job_, sensor);

static ssize_t job_mode_show(struct config_item *item, char *page)
{
	return sprintf(page, "%s\n", READ_ONCE(to_job(item)->paged) ? "paged" : "direct");
}

static ssize_t job_mode_store(struct config_item *item, const char *text, size_t count)
{
	bool paged = sysfs_streq(text, "paged");
	struct job *job = to_job(item);
	int error = 0;

	mutex_lock(&job_mutex);
	if (!paged && !sysfs_streq(text, "direct"))
		error = refuse(EINVAL, "mode takes direct or paged\n");
	else if (job->cgroup)
		error = refuse(EBUSY, "a job keeps its mode once it runs; make another\n");
	else
		WRITE_ONCE(job->paged, paged);
	mutex_unlock(&job_mutex);
	return error ?: count;
}
CONFIGFS_ATTR(job_, mode);

static ssize_t job_mapped_bytes_show(struct config_item *item, char *page)
{
	struct mapped mapped;

	mutex_lock(&job_mutex);
	mapped = to_job(item)->mapped;
	mutex_unlock(&job_mutex);
	return sprintf(page, "%lu %lu %lu %lu %lu\n", mapped.file_local << PAGE_SHIFT,
		       mapped.file_remote << PAGE_SHIFT, mapped.huge_local << PAGE_SHIFT,
		       mapped.huge_remote << PAGE_SHIFT, mapped.stray << PAGE_SHIFT);
}

static ssize_t job_mapped_bytes_store(struct config_item *item, const char *text, size_t count)
{
	struct job *job = to_job(item);
	unsigned long bytes[5];
	int error = 0;
	char more;

	/* No number of 17 digits is too large for a count. */
	if (sscanf(text, "%17lu %17lu %17lu %17lu %17lu %c", &bytes[0], &bytes[1], &bytes[2],
		   &bytes[3], &bytes[4], &more) != ARRAY_SIZE(bytes))
		return refuse(EINVAL, "mapped_bytes takes five sizes in bytes\n");
	mutex_lock(&job_mutex);
	if (job->cgroup)
		usage_set_mapped(job, &(struct mapped){ PFN_DOWN(bytes[0]), PFN_DOWN(bytes[1]),
							PFN_DOWN(bytes[2]), PFN_DOWN(bytes[3]),
							PFN_DOWN(bytes[4]) });
	else
		error = refuse(EINVAL, "a job maps nothing before it runs; write its cgroup\n");
	mutex_unlock(&job_mutex);
	return error ?: count;
}
CONFIGFS_ATTR(job_, mapped_bytes);

static int show_pages(char *page, const char *name, unsigned long pages)
{
	return sprintf(page, "%s %lu\n", name, pages << PAGE_SHIFT);
}

static ssize_t job_stats_show(struct config_item *item, char *page)
{
	struct job *job = to_job(item);
	struct usage usage = {};
	char *end = page;
	u64 debt_ns, stray_ns;
	int i;

	if (mutex_lock_killable(&job_mutex))
		return -EINTR;
	if (job->cgroup)
		usage_count(job, &usage);
	/* A cgroup that was removed, or lost its memory controller, has nothing left to count. */
	end += sprintf(end, "running %d\n", job->cgroup && !css_is_dying(&job->memcg->css));
	stray_ns = usage_stray_ns(job, &usage);
	debt_ns = account_total_debt_ns(job);
	mutex_unlock(&job_mutex);

	end += show_pages(end, "local_bytes", usage.local);
	end += show_pages(end, "remote_bytes", usage.remote);
	end += show_pages(end, "capped_bytes", usage.capped);
	end += show_pages(end, "peak_local_bytes", atomic_long_read(&job->peak_local));
	end += show_pages(end, "peak_remote_bytes", atomic_long_read(&job->peak_remote));
	end += show_pages(end, "peak_bytes", atomic_long_read(&job->peak_total));
	end += show_pages(end, "file_local_bytes", usage.file_local);
	end += show_pages(end, "file_remote_bytes", usage.file_remote);
	end += show_pages(end, "peak_file_local_bytes", atomic_long_read(&job->peak_file_local));
	end += show_pages(end, "peak_file_remote_bytes", atomic_long_read(&job->peak_file_remote));
	end += show_pages(end, "peak_with_files_bytes", atomic_long_read(&job->peak_with_files));
	end += sprintf(end, "stray_ns %llu\n", stray_ns);
	for (i = 0; i < NR_JOB_COUNTERS; i++)
		end += sprintf(end, "%s %llu\n", counter_names[i], job_counter(job, i));
	end += sprintf(end, "debt_ns %llu\n", debt_ns);
	return end - page;
}
CONFIGFS_ATTR_RO(job_, stats);

static struct configfs_attribute *job_attributes[] = {
	&job_attr_cgroup,
	&job_attr_local_bytes,
	&job_attr_local_percent,
	&job_attr_footprint_bytes,
	&job_attr_extra_latency_ns,
	&job_attr_count_page_cache,
	&job_attr_ignore_mapped_files,
	&job_attr_mapped_bytes,
	&job_attr_keep_huge_pages,
	&job_attr_request_latency_ns,
	&job_attr_reserve_bytes,
	&job_attr_interleave_local,
	&job_attr_interleave_remote,
	&job_attr_charge_local,
	&job_attr_wait_percent,
	&job_attr_blind_waits_per_s,
	&job_attr_mode,
	&job_attr_sensor,
	&job_attr_stats,
	NULL,
};

static void release_job(struct config_item *item)
{
	job_free(to_job(item));
}

static struct configfs_item_operations job_operations = { .release = release_job };

static const struct config_item_type job_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &job_operations,
	.ct_attrs = job_attributes,
};

static struct config_item *make_job(struct config_group *group, const char *name)
{
	struct job *job = job_create();

	if (!job)
		return ERR_PTR(-ENOMEM);
	config_item_init_type_name(&job->item, name, &job_type);
	/* A long name is allocated, and configfs does not say if that failed. */
	if (!config_item_name(&job->item)) {
		config_item_put(&job->item);
		return ERR_PTR(-ENOMEM);
	}
	return &job->item;
}

/* configfs has shut out every write to the job's files by now. */
static void drop_job(struct config_group *group, struct config_item *item)
{
	mutex_lock(&job_mutex);
	job_stop(to_job(item));
	mutex_unlock(&job_mutex);
	config_item_put(item);
}

static struct configfs_group_operations jobs_operations = {
	.make_item = make_job,
	.drop_item = drop_job,
};

const struct config_item_type jobs_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &jobs_operations,
};

// SPDX-License-Identifier: GPL-2.0
/* The folder jobs/, and the files of each job in it. */
#include <linux/module.h>
#include <linux/slab.h>

#include "core/mechanism.h"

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
	CONFIGFS_ATTR(job_, name);

JOB_SETTINGS(JOB_SETTING)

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

#define COUNTER_NAME(name) #name,

static ssize_t job_stats_show(struct config_item *item, char *page)
{
	static const char *const names[] = { JOB_COUNTERS(COUNTER_NAME) };
	struct job *job = to_job(item);
	char *end = page;

	if (mutex_lock_killable(&job_mutex))
		return -EINTR;
	/* A cgroup that was removed, or lost its memory controller, has nothing left to count. */
	end += sprintf(end, "running %d\n", job->cgroup && !css_is_dying(&job->memcg->css));
	for_each_mechanism(ops)
		end += call_mechanism(ops, show_job_stats, job, end);
	mutex_unlock(&job_mutex);
	for (int i = 0; i < ARRAY_SIZE(names); i++)
		end += sprintf(end, "%s %llu\n", names[i], job_sum(job, i * sizeof(u64)));
	return end - page;
}
CONFIGFS_ATTR_RO(job_, stats);

#define SETTING_FILE(name, ...) &job_attr_##name,

static struct configfs_attribute *job_files[MAX_FILES + 1] __ro_after_init = {
	&job_attr_cgroup, &job_attr_mode, &job_attr_stats, JOB_SETTINGS(SETTING_FILE)
};

static struct configfs_bin_attribute *job_binary_files[MAX_FILES + 1] __ro_after_init;

static void release_job(struct config_item *item)
{
	job_free(to_job(item));
}

static struct configfs_item_operations job_operations = { .release = release_job };

static const struct config_item_type job_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &job_operations,
	.ct_attrs = job_files,
	.ct_bin_attrs = job_binary_files,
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

static const struct config_item_type jobs_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &jobs_operations,
};

int __init jobs_group_init(struct config_group *group)
{
	int error = 0, binaries = 0;

	for_each_mechanism(ops) {
		error = error ?: gather_files(job_files, ops->job_files);
		if (ops->job_binary_file && !WARN_ON(binaries == MAX_FILES))
			job_binary_files[binaries++] = ops->job_binary_file;
	}
	config_group_init_type_name(group, "jobs", &jobs_type);
	return error;
}

// SPDX-License-Identifier: GPL-2.0
/* The module's face, under /sys/kernel/config/tieremu. docs/configfs.md describes each file. */
#include <linux/module.h>
#include <linux/slab.h>

#include "core/mechanism.h"

int parse_value(const char *name, const char *text, struct bounds bounds, u64 *value)
{
	if (bounds.unlimited && sysfs_streq(text, "max")) {
		*value = NO_LIMIT;
		return 0;
	}
	if (kstrtou64(text, 10, value) || *value < bounds.min || *value > bounds.max)
		return refuse(EINVAL, "%s takes a whole number from %llu to %llu%s\n", name,
			      bounds.min, bounds.max, bounds.unlimited ? ", or max" : "");
	return 0;
}

ssize_t show_value(char *page, u64 value)
{
	return value == NO_LIMIT ? sprintf(page, "max\n") : sprintf(page, "%llu\n", value);
}

int store_value(const char *name, int (*set)(u64 value), struct bounds bounds, const char *text)
{
	u64 value;

	return parse_value(name, text, bounds, &value) ?: set(value);
}

ssize_t show_locked(ssize_t (*show)(char *page), char *page)
{
	ssize_t length;

	if (mutex_lock_killable(&job_mutex))
		return -EINTR;
	length = show(page);
	mutex_unlock(&job_mutex);
	return length;
}

ssize_t store_locked(int (*set)(char *text), const char *text, size_t count)
{
	char *copy = kstrndup(text, count, GFP_KERNEL);
	int error;

	if (!copy)
		return -ENOMEM;
	mutex_lock(&job_mutex);
	error = set(copy);
	mutex_unlock(&job_mutex);
	kfree(copy);
	return error ?: count;
}

/* Adds @more to @all, which has room for MAX_FILES and a NULL. */
int __init gather_files(struct configfs_attribute **all, struct configfs_attribute **more)
{
	for (unsigned int i = 0; more && *more; i++) {
		if (WARN_ON(i == MAX_FILES))
			return -ENOSPC;
		if (!all[i])
			all[i] = *more++;
	}
	return 0;
}

static ssize_t root_stats_show(struct config_item *item, char *page)
{
	int length = 0;

	for_each_mechanism(ops)
		length += call_mechanism(ops, show_stats, page + length);
	return length;
}
CONFIGFS_ATTR_RO(root_, stats);

static struct configfs_attribute *root_files[MAX_FILES + 1] __ro_after_init = { &root_attr_stats };
static const struct config_item_type root_type = { .ct_owner = THIS_MODULE,
						   .ct_attrs = root_files };
static struct configfs_subsystem subsystem;
static struct config_group jobs_group;

static int __init add_folders(void)
{
	int error = jobs_group_init(&jobs_group);

	for_each_mechanism(ops)
		error = error ?: gather_files(root_files, ops->files);
	config_group_init_type_name(&subsystem.su_group, KBUILD_MODNAME, &root_type);
	configfs_add_default_group(&jobs_group, &subsystem.su_group);
	mutex_init(&subsystem.su_mutex);
	return error ?: configfs_register_subsystem(&subsystem);
}

static void remove_folders(void)
{
	configfs_unregister_subsystem(&subsystem);
}

MECHANISM(configfs) = { .init = add_folders, .exit = remove_folders };

// SPDX-License-Identifier: GPL-2.0
/* The module's face, under /sys/kernel/config/tieremu. docs/configfs.md describes each file. */
#include <linux/module.h>
#include <linux/slab.h>

#include "tieremu.h"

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

static ssize_t root_local_nodes_show(struct config_item *item, char *page)
{
	return scnprintf(page, PAGE_SIZE, "%*pbl\n", nodemask_pr_args(&tiers.local));
}
CONFIGFS_ATTR_RO(root_, local_nodes);

static ssize_t root_remote_nodes_show(struct config_item *item, char *page)
{
	return scnprintf(page, PAGE_SIZE, "%*pbl\n", nodemask_pr_args(&tiers.remote));
}
CONFIGFS_ATTR_RO(root_, remote_nodes);

static ssize_t root_offline_cpus_show(struct config_item *item, char *page)
{
	return scnprintf(page, PAGE_SIZE, "%*pbl\n", cpumask_pr_args(&tiers.offline));
}
CONFIGFS_ATTR_RO(root_, offline_cpus);

#define ROOT_SETTING(name, variable, ...)                                                        \
	static ssize_t root_##name##_show(struct config_item *item, char *page)                  \
	{                                                                                        \
		return show_value(page, READ_ONCE(variable));                                    \
	}                                                                                        \
	static ssize_t root_##name##_store(struct config_item *item, const char *text, size_t n) \
	{                                                                                        \
		u64 value;                                                                       \
		int error = parse_value(#name, text, (struct bounds){ __VA_ARGS__ }, &value);    \
                                                                                                 \
		if (!error)                                                                      \
			WRITE_ONCE(variable, value);                                             \
		return error ?: n;                                                               \
	}                                                                                        \
	CONFIGFS_ATTR(root_, name)

ROOT_SETTING(native_latency_ns, tiers.native_latency_ns, .min = 10, .max = MAX_LATENCY_NS);
ROOT_SETTING(local_latency_ns, tiers.local_latency_ns, .min = 10, .max = MAX_LATENCY_NS);
ROOT_SETTING(cache_bytes, tiers.cache_bytes, .max = 16ULL * SZ_1G);
ROOT_SETTING(balance_jobs, balance_jobs, .max = 1);

static ssize_t root_waste_leave_bytes_show(struct config_item *item, char *page)
{
	return show_value(page, waste_leave_bytes());
}

static ssize_t root_waste_leave_bytes_store(struct config_item *item, const char *text,
					    size_t count)
{
	struct bounds bounds = { .max = MAX_SIZE_BYTES, .unlimited = true };
	u64 bytes;

	return parse_value("waste_leave_bytes", text, bounds, &bytes) ?: waste_set(bytes) ?: count;
}
CONFIGFS_ATTR(root_, waste_leave_bytes);

static ssize_t root_pool_bytes_show(struct config_item *item, char *page)
{
	return show_value(page, pool_bytes());
}

static ssize_t root_pool_bytes_store(struct config_item *item, const char *text, size_t count)
{
	struct bounds bounds = { .max = MAX_SIZE_BYTES };
	u64 bytes;

	return parse_value("pool_bytes", text, bounds, &bytes) ?: pool_set(bytes) ?: count;
}
CONFIGFS_ATTR(root_, pool_bytes);

static ssize_t root_link_bytes_per_s_show(struct config_item *item, char *page)
{
	struct link_state link;

	link_read(&link);
	return show_value(page, link.bytes_per_s);
}

static ssize_t root_link_bytes_per_s_store(struct config_item *item, const char *text, size_t count)
{
	struct bounds bounds = { MIN_LINK_BYTES_PER_S, MAX_LINK_BYTES_PER_S, .unlimited = true };
	u64 bytes_per_s;
	int error = parse_value("link_bytes_per_s", text, bounds, &bytes_per_s);

	if (error)
		return error;
	mutex_lock(&job_mutex);
	error = job_set_link(bytes_per_s);
	mutex_unlock(&job_mutex);
	return error ?: count;
}
CONFIGFS_ATTR(root_, link_bytes_per_s);

/* Hands @set a copy of @text to cut up, under job_mutex. */
static ssize_t store_words(int (*set)(char *text), const char *text, size_t count)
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

static ssize_t root_link_curve_show(struct config_item *item, char *page)
{
	return link_show_curve(page);
}

static ssize_t root_link_curve_store(struct config_item *item, const char *text, size_t count)
{
	return store_words(link_set_curve, text, count);
}
CONFIGFS_ATTR(root_, link_curve);

static ssize_t show_locked(ssize_t (*show)(char *page), char *page)
{
	ssize_t length;

	mutex_lock(&job_mutex);
	length = show(page);
	mutex_unlock(&job_mutex);
	return length;
}

static ssize_t root_pmu_events_show(struct config_item *item, char *page)
{
	return show_locked(pmu_show_events, page);
}

static ssize_t root_pmu_events_store(struct config_item *item, const char *text, size_t count)
{
	return store_words(pmu_set_events, text, count);
}
CONFIGFS_ATTR(root_, pmu_events);

static ssize_t root_pmu_formula_show(struct config_item *item, char *page)
{
	return show_locked(pmu_show_formula, page);
}

static ssize_t root_pmu_formula_store(struct config_item *item, const char *text, size_t count)
{
	return store_words(pmu_set_formula, text, count);
}
CONFIGFS_ATTR(root_, pmu_formula);

static ssize_t root_stats_show(struct config_item *item, char *page)
{
	struct link_state link;
	char *end = page;

	link_read(&link);
	end += sprintf(end, "waste_held_bytes %llu\n", waste_held_bytes());
	end += sprintf(end, "waste_oom_bytes %llu\n", waste_oom_bytes());
	end += sprintf(end, "local_usable_bytes %llu\n", waste_usable_bytes());
	end += sprintf(end, "link_load_percent %llu\n", link.load);
	end += sprintf(end, "link_offered_percent %llu\n", link.offered_load);
	end += sprintf(end, "link_added_ns %llu\n", link.added_ns);
	end += sprintf(end, "tick_cost_ns %llu\n", costs.enter_ns + costs.leave_ns);
	end += sprintf(end, "refill_cost_ns %llu\n", costs.refill_ns);
	end += pool_show_stats(end);
	return end - page;
}
CONFIGFS_ATTR_RO(root_, stats);

static struct configfs_attribute *root_attributes[] = {
	&root_attr_local_nodes,
	&root_attr_remote_nodes,
	&root_attr_offline_cpus,
	&root_attr_native_latency_ns,
	&root_attr_local_latency_ns,
	&root_attr_cache_bytes,
	&root_attr_balance_jobs,
	&root_attr_link_bytes_per_s,
	&root_attr_link_curve,
	&root_attr_pmu_events,
	&root_attr_pmu_formula,
	&root_attr_waste_leave_bytes,
	&root_attr_pool_bytes,
	&root_attr_stats,
	NULL,
};

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = root_attributes,
};

static struct configfs_subsystem subsystem;
static struct config_group jobs_group;

int __init tieremu_configfs_init(void)
{
	config_group_init_type_name(&subsystem.su_group, KBUILD_MODNAME, &root_type);
	config_group_init_type_name(&jobs_group, "jobs", &jobs_type);
	configfs_add_default_group(&jobs_group, &subsystem.su_group);
	mutex_init(&subsystem.su_mutex);
	return configfs_register_subsystem(&subsystem);
}

void tieremu_configfs_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* How the core calls what it does not know by name. main.c lists the mechanisms. */
#ifndef TIEREMU_MECHANISM_H
#define TIEREMU_MECHANISM_H

#include "core/job.h"

/* Every member may be left out. Calls come in the list's order; exit and stop in reverse. */
struct mechanism_ops {
	int (*init)(void);
	/* There is no job by then, and no open file. */
	void (*exit)(void);

	/* Its files in the module's folder, and in each job's. Each is a list of FILES(). */
	struct configfs_attribute **files;
	struct configfs_attribute **job_files;
	/* For what may not fit in a page. */
	struct configfs_bin_attribute *job_binary_file;
	/* Each adds lines to a stats file, and returns their length. The second has job_mutex. */
	int (*show_stats)(char *page);
	int (*show_job_stats)(struct job *job, char *page);

	/* Zeroed state for each job, and for each CPU of a job. The core sets the offsets. */
	size_t job_bytes, job_offset;
	size_t cpu_bytes, cpu_offset;
	int (*create)(struct job *job);
	/* Also if create() failed, or was not reached. */
	void (*free)(struct job *job);

	/* The rest are under job_mutex. The job has its cgroup, and no hook can find it yet. */
	int (*start)(struct job *job);
	/* It has been off the list for a grace period. Its ticks go on until timing's stop. */
	void (*stop)(struct job *job);
	/* May refuse or complete new settings. A job that has just started gets its own again. */
	int (*prepare)(struct job *job, struct job_settings *next);
	/* Goes by the job's settings, whether the new ones were taken or not. */
	void (*apply)(struct job *job);
};

#define MECHANISM(name)                         \
	extern struct mechanism_ops name##_ops; \
	struct mechanism_ops name##_ops __ro_after_init

#define FILES(...)                      \
	(struct configfs_attribute *[]) \
	{                               \
		__VA_ARGS__, NULL       \
	}

/* Ends with NULL. */
extern struct mechanism_ops *const mechanisms[];
extern size_t job_bytes, job_cpu_bytes;

#define for_each_mechanism(ops) \
	for (struct mechanism_ops *const *at_ = mechanisms, *ops; (ops = *at_); at_++)
/* 0 if the mechanism has no such call. */
#define call_mechanism(ops, call, ...) ((ops)->call ? (ops)->call(__VA_ARGS__) : 0)

static inline void *job_state(const struct job *job, const struct mechanism_ops *ops)
{
	return (void *)job + ops->job_offset;
}

static inline void *job_cpu_state(const struct job *job, const struct mechanism_ops *ops, int cpu)
{
	return (void *)per_cpu_ptr(job->counters, cpu) + ops->cpu_offset;
}

/* The values that a file takes. */
struct bounds {
	u64 min;
	u64 max;
	/* Also "max", for NO_LIMIT. */
	bool unlimited;
};

int parse_value(const char *name, const char *text, struct bounds bounds, u64 *value);
ssize_t show_value(char *page, u64 value);
int store_value(const char *name, int (*set)(u64 value), struct bounds bounds, const char *text);
ssize_t show_locked(ssize_t (*show)(char *page), char *page);
ssize_t store_locked(int (*set)(char *text), const char *text, size_t count);

/* Defines root_attr_NAME. @show and @store are expressions of page, and of text and count. */
#define ROOT_FILE(name, show, store)                                                   \
	static ssize_t root_##name##_show(struct config_item *item, char *page)        \
	{                                                                              \
		return show;                                                           \
	}                                                                              \
	static ssize_t root_##name##_store(struct config_item *item, const char *text, \
					   size_t count)                               \
	{                                                                              \
		return store;                                                          \
	}                                                                              \
	CONFIGFS_ATTR(root_, name)

/* A number within the bounds that follow. @get is an expression, and @set a function. */
#define NUMBER_FILE(name, get, set, ...)       \
	ROOT_FILE(name, show_value(page, get), \
		  store_value(#name, set, ((struct bounds){ __VA_ARGS__ }), text) ?: count)

#define VARIABLE_FILE(name, variable, ...)   \
	static int set_##name(u64 value)     \
	{                                    \
		WRITE_ONCE(variable, value); \
		return 0;                    \
	}                                    \
	NUMBER_FILE(name, READ_ONCE(variable), set_##name, __VA_ARGS__)

/* Both functions have job_mutex, and @set may cut up its text. */
#define TEXT_FILE(name, show, set) \
	ROOT_FILE(name, show_locked(show, page), store_locked(set, text, count))

/* For the core's own files. */
#define MAX_FILES 32
int __init gather_files(struct configfs_attribute **all, struct configfs_attribute **more);
int __init jobs_group_init(struct config_group *group);

#endif

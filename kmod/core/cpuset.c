// SPDX-License-Identifier: GPL-2.0
/*
 * No export gives a cgroup's CPUs or nodes, so they are read as a user would, from the nearest
 * cgroup that has the controller. With none, or the tree mounted elsewhere, it has all of them.
 */
#include <linux/fs.h>

#include "core/job.h"

static int read_list(const char *path, const char *name, unsigned long *bits, int count)
{
	char *text = (char *)get_zeroed_page(GFP_KERNEL);
	struct file *file = ERR_PTR(-ENOENT);
	loff_t offset = 0;
	int length;

	if (!text)
		return -ENOMEM;
	for (length = strlen(path); length > 0 && IS_ERR(file); length--) {
		if (path[length] && path[length] != '/')
			continue;
		snprintf(text, PAGE_SIZE, CGROUP_MOUNT "/%.*s/%s", length, path, name);
		file = filp_open(text, O_RDONLY | O_NONBLOCK, 0);
	}
	memset(text, 0, PAGE_SIZE);
	if (IS_ERR(file) || kernel_read(file, text, PAGE_SIZE - 1, &offset) <= 0 ||
	    bitmap_parselist(text, bits, count))
		bitmap_fill(bits, count);
	if (!IS_ERR(file))
		filp_close(file, NULL);
	free_page((unsigned long)text);
	return 0;
}

int job_read_nodes(const struct job *job, nodemask_t *nodes)
{
	return read_list(job->path, "cpuset.mems.effective", nodes_addr(*nodes), MAX_NUMNODES);
}

int job_read_cpus(const struct job *job, struct cpumask *cpus)
{
	return read_list(job->path, "cpuset.cpus.effective", cpumask_bits(cpus), nr_cpu_ids);
}

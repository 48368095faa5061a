// SPDX-License-Identifier: MIT
#include "mapped/mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "machine/cgroup.h"

static int add_signature(pid_t pid, void *context)
{
	uint64_t *signature = context, file = 0, huge = 0;
	char status[4096];
	const char *fields;

	if (read_text(path("/proc/%d/status", pid).s, status, sizeof(status)))
		return 0;
	/* The first line is the task's own text. */
	fields = strchrnul(status, '\n');
	find_field(fields, "RssFile", &file);
	find_field(fields, "HugetlbPages", &huge);
	*signature += (file + huge) * pid;
	return 0;
}

uint64_t mapped_signature(const char *cgroup)
{
	uint64_t signature = 0;

	cgroup_for_each_pid(cgroup, add_signature, &signature);
	return signature;
}

static int write_mappings(pid_t pid, void *list)
{
	FILE *maps OWNED_FILE = fopen(path("/proc/%d/maps", pid).s, "re");
	struct mapping mapping = { .pid = pid };
	unsigned int major, minor;
	char rights[5];

	if (!maps)
		return 0;
	while (fscanf(maps, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %lu%*[^\n]",
		      &mapping.start, &mapping.end, rights, &mapping.offset, &major, &minor,
		      &mapping.inode) == 7) {
		mapping.device = makedev(major, minor);
		mapping.is_code = rights[2] == 'x';
		mapping.is_shared = rights[3] == 's';
		if (mapping.device)
			fwrite(&mapping, sizeof(mapping), 1, list);
	}
	return 0;
}

static int by_file(const void *a, const void *b)
{
	const struct mapping *x = a, *y = b;

	if (x->device != y->device)
		return x->device < y->device ? -1 : 1;
	return (x->inode > y->inode) - (x->inode < y->inode);
}

/* Opens no file, since opening a device may do anything. */
static int locate(const struct mapped_file *file, pid_t *pid)
{
	int fd = -1;

	for (const struct mapping *at = file->mappings;
	     fd < 0 && at < file->mappings + file->nr_mappings; at++) {
		*pid = at->pid;
		fd = open(
			path("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, at->pid, at->start, at->end)
				.s,
			O_PATH | O_CLOEXEC);
	}
	return fd;
}

static bool holds_data(struct mapped_file *file)
{
	struct statfs system;
	struct stat status;
	bool known;
	pid_t pid;
	int fd;

	for (size_t i = 0; i < file->nr_mappings; i++)
		if (file->mappings[i].is_code)
			return false;
	fd = locate(file, &pid);
	known = fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) && !fstatfs(fd, &system);
	close(fd);
	if (!known)
		return false;
	file->inode = status.st_ino;
	file->bytes = status.st_size;
	file->page_bytes = system.f_type == HUGETLBFS_MAGIC ? system.f_bsize : SMALL_PAGE_BYTES;
	return system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC;
}

void mapped_for_each(const char *cgroup, void (*visit)(const struct mapped_file *, void *context),
		     void *context)
{
	struct mapping *all = NULL;
	size_t bytes = 0, count;
	FILE *list = open_memstream((char **)&all, &bytes);

	if (!list)
		return;
	cgroup_for_each_pid(cgroup, write_mappings, list);
	count = fclose(list) ? 0 : bytes / sizeof(*all);
	qsort(all, count, sizeof(*all), by_file);
	for (size_t first = 0; first < count;) {
		struct mapped_file file = { .mappings = all + first };

		while (first < count && !by_file(all + first, file.mappings)) {
			file.nr_mappings++;
			first++;
		}
		if (holds_data(&file))
			visit(&file, context);
	}
	free(all);
}

static bool is_at(const struct mapped_file *file, int place)
{
	struct stat status;

	return !fstat(place, &status) && S_ISREG(status.st_mode) && status.st_ino == file->inode;
}

bool is_still_mapped(const struct mapped_file *file)
{
	pid_t pid;
	int place = locate(file, &pid);
	bool same = is_at(file, place);

	close(place);
	return same;
}

/* NFS takes root for nobody. */
int mapped_open(const struct mapped_file *file)
{
	struct stat owner;
	pid_t pid = 0;
	int place = locate(file, &pid), fd = -1;

	if (is_at(file, place) && !stat(path("/proc/%d", pid).s, &owner)) {
		struct path again = path("/proc/self/fd/%d", place);

		fd = open(again.s, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0) {
			setfsgid(owner.st_gid);
			setfsuid(owner.st_uid);
			fd = open(again.s, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
			setfsuid(geteuid());
			setfsgid(getegid());
		}
	}
	close(place);
	return fd;
}

// SPDX-License-Identifier: MIT
#include "machine/confines.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

/* Some kernels show a hugetlb limit that was never set as a number near 2^63. */
#define NO_CEILING 0x1p62
/* Not in the headers before Linux 6.0. */
#define ATTACH_LSM_CGROUP 43

/* What is no ceiling, and limits at any other setting than this. */
static const struct {
	const char *file;
	const char *unset;
} settings[] = {
	{ "cpuset.cpus", "" },
	{ "cpuset.mems", "" },
	{ "cpu.weight", "100" },
	{ "cpu.idle", "0" },
	{ "io.weight", "default 100" },
	{ "io.bfq.weight", "default 100" },
	{ "io.latency", "" },
	{ "io.prio.class", "no-change" },
	{ "memory.zswap.writeback", "1" },
};

/* By the kernel's naming rule, so that a controller which is new is covered too. */
static bool is_ceiling(const char *file)
{
	return !fnmatch("*.max", file, 0) || !fnmatch("*.high", file, 0) ||
	       !fnmatch("cgroup.max.*", file, 0);
}

/* As in "4096", "sev 3" or "8:0 rbps=max wbps=100". */
static bool holds_number(char *text)
{
	for (char *word, *end; (word = strsep(&text, " =\n"));)
		if (strtod(word, &end) < NO_CEILING && end != word && !*end)
			return true;
	return false;
}

static bool file_sets_limit(const char *folder, const char *file)
{
	const char *unset = NULL;
	char text[8192];

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (strcmp(file, settings[i].file) == 0)
			unset = settings[i].unset;
	if (!unset && !is_ceiling(file))
		return false;
	if (read_text(path("%s/%s", folder, file).s, text, sizeof(text)))
		return errno != ENOENT && errno != EISDIR;
	if (unset)
		return strcmp(text, unset) != 0;
	/* Its second word is the period. */
	if (strcmp(file, "cpu.max") == 0)
		*strchrnul(text, ' ') = '\0';
	return holds_number(text);
}

bool folder_sets_limit(const char *folder, const char *prefix)
{
	DIR *files = opendir(folder);
	bool found = false;

	if (!files)
		return errno != ENOENT;
	for (struct dirent *file; !found && (file = readdir(files));)
		found = strncmp(file->d_name, prefix, strlen(prefix)) == 0 &&
			file_sets_limit(folder, file->d_name);
	closedir(files);
	return found;
}

/* A kernel that lacks a kind has none of it. One that will not tell may have. */
static bool has_program(int folder, unsigned int kind)
{
	union bpf_attr query;

	memset(&query, 0, sizeof(query));
	query.query.target_fd = folder;
	query.query.attach_type = kind;
	if (syscall(SYS_bpf, BPF_PROG_QUERY, &query, sizeof(query)))
		return errno != EINVAL && errno != ENOSYS;
	return query.query.prog_cnt;
}

bool folder_confines(const char *folder)
{
	static const unsigned int kinds[] = {
		BPF_CGROUP_DEVICE,	     BPF_CGROUP_INET_INGRESS,	 BPF_CGROUP_INET_EGRESS,
		BPF_CGROUP_INET_SOCK_CREATE, BPF_CGROUP_SOCK_OPS,	 BPF_CGROUP_INET4_BIND,
		BPF_CGROUP_INET6_BIND,	     BPF_CGROUP_INET4_POST_BIND, BPF_CGROUP_INET6_POST_BIND,
		BPF_CGROUP_INET4_CONNECT,    BPF_CGROUP_INET6_CONNECT,	 BPF_CGROUP_UDP4_SENDMSG,
		BPF_CGROUP_UDP6_SENDMSG,     BPF_CGROUP_SYSCTL,		 BPF_CGROUP_GETSOCKOPT,
		BPF_CGROUP_SETSOCKOPT,	     ATTACH_LSM_CGROUP,
	};
	bool found = folder_sets_limit(folder, "");
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return found;
	for (size_t i = 0; !found && i < ARRAY_SIZE(kinds); i++)
		found = has_program(fd, kinds[i]);
	close(fd);
	return found;
}

// SPDX-License-Identifier: MIT
#include "machine/process.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

int task_read(const char *status_file, struct task *task)
{
	uint64_t pid = 0, parent = 0, anon = 0, shared = 0, file = 0, most = 0;
	char text[16384], *fields, *cpus;

	*task = (struct task){ 0 };
	if (read_text(status_file, text, sizeof(text)))
		return -1;
	sscanf(text, "Name:\t%63[^\n]", task->name);
	/* The name is the task's own text, and may look like a field. */
	fields = strchrnul(text, '\n');
	find_field(fields, "Pid", &pid);
	find_field(fields, "PPid", &parent);
	find_field(fields, "RssShmem", &shared);
	find_field(fields, "RssFile", &file);
	find_field(fields, "VmHWM", &most);
	task->has_memory = find_field(fields, "RssAnon", &anon);
	task->pid = pid;
	task->parent = parent;
	task->resident_bytes = (anon + shared) * KIB;
	task->file_bytes = file * KIB;
	task->high_water_bytes = most * KIB;

	cpus = strstr(fields, "Cpus_allowed_list:\t");
	if (!cpus)
		return fail("%s lists no CPUs", status_file);
	*strchrnul(cpus, '\n') = '\0';
	return idset_parse(strchr(cpus, '\t') + 1, &task->cpus);
}

int task_of_pid(pid_t pid, struct task *task)
{
	if (task_read(path("/proc/%d/status", pid).s, task))
		return fail("there is no process %d; look it up with ps", pid);
	return 0;
}

void for_each_child(pid_t pid, void (*visit)(pid_t child, void *context), void *context)
{
	glob_t lists OWNED_GLOB = { 0 };

	glob(path("/proc/%d/task/*/children", pid).s, GLOB_NOSORT, NULL, &lists);
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		FILE *list = fopen(lists.gl_pathv[i], "re");
		pid_t child;

		if (!list)
			continue;
		while (fscanf(list, "%d", &child) == 1)
			visit(child, context);
		fclose(list);
	}
}

bool mapping_is_footprint(const char *line)
{
	static const char *const signs[] = { " anon=", " file=/dev/shm/", " file=/dev/zero",
					     " file=/SYSV", " file=/memfd:" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strstr(line, signs[i]))
			return true;
	return false;
}

uint64_t mapping_pages(const char *line, const struct idset *nodes)
{
	uint64_t total = 0, pages;

	idset_for_each(node, nodes)
		if (find_field(line, path("N%d", node).s, &pages))
			total += pages;
	return total;
}

uint64_t mapping_end(FILE *maps, uint64_t start)
{
	unsigned long from, to;

	while (fscanf(maps, "%lx-%lx%*[^\n]", &from, &to) == 2)
		if (from >= start)
			return from == start ? to : start;
	return start;
}

void process_add_pages(pid_t pid, const struct tiers *tiers, uint64_t *local, uint64_t *remote)
{
	for_each_line(line, path("/proc/%d/numa_maps", pid).s) {
		if (!mapping_is_footprint(line.text))
			continue;
		*local += mapping_pages(line.text, &tiers->local_nodes);
		*remote += mapping_pages(line.text, &tiers->remote_nodes);
	}
}

int exit_status_of(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int run_program(const char *const argv[])
{
	int status, error;
	pid_t pid;

	error = posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ);
	if (error)
		return fail("cannot run %s: %s; install it", argv[0], strerror(error));
	if (waitpid(pid, &status, 0) < 0)
		return fail("lost %s: %m", argv[0]);
	return exit_status_of(status);
}

int need_root(const char *verb)
{
	if (geteuid())
		return fail("'%s' changes the machine, so it needs root; run it with sudo", verb);
	read_as_self();
	return 0;
}

uid_t sudo_caller(void)
{
	const char *text = getenv("SUDO_UID");

	return !geteuid() && text ? strtoul(text, NULL, 10) : 0;
}

int drop_sudo(bool runs_program)
{
	uid_t user = sudo_caller();
	const struct passwd *entry;

	if (!user)
		return 0;
	if (runs_program)
		warning("sudo has dropped your PATH and LD_LIBRARY_PATH; start %s without it to keep them",
			program_invocation_short_name);
	entry = getpwuid(user);
	if (!entry)
		return fail("user %u has no account; run the command without sudo", user);
	if (initgroups(entry->pw_name, entry->pw_gid) || setgid(entry->pw_gid) || setuid(user))
		return fail("cannot become user %s: %m; run the command without sudo",
			    entry->pw_name);
	setenv("HOME", entry->pw_dir, 1);
	setenv("USER", entry->pw_name, 1);
	setenv("LOGNAME", entry->pw_name, 1);
	return 0;
}

int read_as_caller(void)
{
	uid_t user = sudo_caller();
	const struct passwd *entry = user ? getpwuid(user) : NULL;

	if (!user)
		return 0;
	if (!entry || initgroups(entry->pw_name, entry->pw_gid))
		return fail("cannot take the groups of user %u; run the command without sudo",
			    user);
	setfsgid(entry->pw_gid);
	setfsuid(user);
	return 0;
}

void read_as_self(void)
{
	setfsuid(geteuid());
	setfsgid(getegid());
}

pid_t holder_of(const char *prefix)
{
	glob_t files OWNED_GLOB = { 0 };
	pid_t holder = 0;

	glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &files);
	for (size_t i = 0; !holder && i < files.gl_pathc; i++) {
		struct path target = { "" };

		if (readlink(files.gl_pathv[i], target.s, sizeof(target.s) - 1) > 0 &&
		    strncmp(target.s, prefix, strlen(prefix)) == 0)
			holder = (pid_t)strtol(files.gl_pathv[i] + strlen("/proc/"), NULL, 10);
	}
	return holder;
}

int divert_output(void)
{
	int saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	dup2(STDERR_FILENO, STDOUT_FILENO);
	return saved;
}

void restore_output(int saved)
{
	if (saved >= 0 && dup2(saved, STDOUT_FILENO) >= 0)
		close(saved);
}

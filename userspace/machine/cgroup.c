// SPDX-License-Identifier: MIT
#include "machine/cgroup.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/affinity.h"
#include "machine/journal.h"
#include "machine/module.h"

/* A killed process must free its memory before it leaves its cgroup. */
#define REMOVE_TIMEOUT_NS (120 * NS_PER_S)
#define BRIEF_TIMEOUT_NS (500 * NS_PER_MS)
/* A dying process cannot be moved, and may take long to free its memory. */
#define DISSOLVE_TIMEOUT_NS (10 * NS_PER_S)

static uint64_t remove_timeout_ns = REMOVE_TIMEOUT_NS;

static const char *const controllers[] = { "memory", "cpuset" };

struct path cgroup_file(const char *cgroup, const char *name)
{
	return path(CGROUP_MOUNT "%s/%s", cgroup, name);
}

static bool lists(const char *file, const char *controller)
{
	char text[512];

	return !read_text(file, text, sizeof(text)) && strstr(text, controller);
}

int cgroup_check(void)
{
	struct path offered = sys_path(CGROUP_MOUNT "/cgroup.controllers");

	if (!exists(offered.s))
		return fail(CGROUP_MOUNT
			    " is not cgroup v2; boot with systemd.unified_cgroup_hierarchy=1");
	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++)
		if (!lists(offered.s, controllers[i]))
			return fail(
				"cgroup v2 lacks the %s controller; boot with cgroup_no_v1=all, and without cgroup_disable",
				controllers[i]);
	return 0;
}

static int enable_at_root(const char *controller)
{
	int result;

	if (journal_add(UNDO_CONTROLLER, CGROUP_MOUNT, controller) || affinity_save())
		return -1;
	result = write_text(CGROUP_MOUNT "/cgroup.subtree_control", "+%s", controller);
	affinity_restore();
	return result;
}

int cgroup_prepare(void)
{
	const char *root = CGROUP_MOUNT "/cgroup.subtree_control";
	const char *home = CGROUP_MOUNT CGROUP_HOME;

	if (cgroup_check())
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++)
		if (!lists(root, controllers[i]) && enable_at_root(controllers[i]))
			return -1;
	if (!exists(home)) {
		if (journal_add(UNDO_MKDIR, home, NULL))
			return -1;
		if (mkdir(home, 0755))
			return fail(
				"cannot make the cgroup %s: %m; check its parent's cgroup.max.descendants",
				home);
	}
	return write_text(cgroup_file(CGROUP_HOME, "cgroup.subtree_control").s, "+memory +cpuset");
}

bool cgroup_within(const char *cgroup, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return strncmp(cgroup, ancestor, length) == 0 && (!cgroup[length] || cgroup[length] == '/');
}

struct path cgroup_parent(const char *cgroup)
{
	return path("%.*s", (int)((strrchr(cgroup, '/') ?: cgroup) - cgroup), cgroup);
}

bool cgroup_hands_down(const char *cgroup, const char *controller)
{
	return lists(cgroup_file(cgroup, "cgroup.subtree_control").s, controller);
}

int cgroup_allowed(const char *cgroup, const char *kind, struct idset *set)
{
	struct path file = cgroup_file(cgroup, path("cpuset.%s.effective", kind).s);

	if (*cgroup && !exists(file.s))
		return cgroup_allowed(cgroup_parent(cgroup).s, kind, set);
	return read_idset(file.s, set);
}

bool cgroup_is_slurm_task(const char *cgroup)
{
	return !fnmatch("*/step_*/user/task_*", cgroup, 0);
}

int cgroup_resolve(const char *text, struct path *cgroup)
{
	struct path full = cgroup_within(text, CGROUP_MOUNT) ? path("%s", text)
							     : path(CGROUP_MOUNT "/%s", text);
	struct path real;

	if (!realpath(full.s, real.s) || !cgroup_within(real.s, CGROUP_MOUNT) ||
	    !exists(path("%s/cgroup.procs", real.s).s))
		return fail("there is no cgroup '%s'; /proc/PID/cgroup names that of a process",
			    text);
	*cgroup = path("%s", real.s[strlen(CGROUP_MOUNT)] ? real.s + strlen(CGROUP_MOUNT) : "/");
	return 0;
}

int cgroup_of_pid(pid_t pid, struct path *cgroup)
{
	char text[2 * PATH_MAX] = "\n";
	const char *line;

	if (read_text(path("/proc/%d/cgroup", pid).s, text + 1, sizeof(text) - 1))
		return -1;
	line = strstr(text, "\n0::");
	if (!line)
		return fail("process %d is in no cgroup v2", pid);
	*cgroup = path("%.*s", (int)strcspn(line + 4, "\n"), line + 4);
	return 0;
}

int cgroup_create(const char *cgroup, const struct idset *cpus, const struct idset *nodes)
{
	if (mkdir(cgroup_file(cgroup, "").s, 0755))
		return fail("cannot make the cgroup %s: %m; choose another --name", cgroup);
	if (write_text(cgroup_file(cgroup, "cpuset.mems").s, "%s", idset_text(nodes).s))
		return -1;
	return write_text(cgroup_file(cgroup, "cpuset.cpus").s, "%s", idset_text(cpus).s);
}

int cgroup_make_paged(const char *cgroup)
{
	struct path zswap = cgroup_file(cgroup, "memory.zswap.max");

	if (exists(zswap.s) && write_text(zswap.s, "0"))
		return -1;
	return write_text(cgroup_file(cgroup, "memory.oom.group").s, "1");
}

static uint64_t field(const char *text, const char *key)
{
	uint64_t value = 0;

	find_field(text, key, &value);
	return value;
}

int cgroup_read_memory(const char *folder, struct cgroup_memory *memory)
{
	char text[8192];

	if (read_u64(path("%s/memory.swap.current", folder).s, &memory->swapped) ||
	    read_limit(path("%s/memory.swap.max", folder).s, &memory->swap_limit) ||
	    read_u64(path("%s/memory.current", folder).s, &memory->held) ||
	    read_limit(path("%s/memory.max", folder).s, &memory->limit) ||
	    read_text(path("%s/memory.stat", folder).s, text, sizeof(text)))
		return -1;
	memory->droppable = field(text, "active_file") + field(text, "inactive_file") +
			    field(text, "swapcached");
	memory->droppable = MIN(memory->droppable, memory->held);
	memory->pinned = field(text, "unevictable") + field(text, "kernel");
	memory->pinned -= MIN(memory->pinned, field(text, "slab_reclaimable"));
	return 0;
}

int cgroup_enter(const char *cgroup, pid_t pid)
{
	return write_text(cgroup_file(cgroup, "cgroup.procs").s, "%d", pid);
}

int cgroup_for_each_folder(const char *cgroup, int (*visit)(const char *, void *), void *context)
{
	struct path top = cgroup_file(cgroup, "");
	FTS *tree =
		fts_open((char *[]){ top.s, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	int result = 0;

	if (!tree)
		return fail("cannot read %s: %m", top.s);
	for (FTSENT *entry; !result && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_DP)
			result = visit(entry->fts_path, context);
	fts_close(tree);
	return result;
}

struct pid_visit {
	int (*visit)(pid_t pid, void *context);
	void *context;
};

static int visit_pids(const char *folder, void *context)
{
	FILE *procs OWNED_FILE = fopen(path("%s/cgroup.procs", folder).s, "re");
	const struct pid_visit *each = context;
	int result = 0;
	pid_t pid;

	if (!procs)
		return 0;
	/* A process of another PID namespace is listed as 0, which would mean the caller. */
	while (!result && fscanf(procs, "%d", &pid) == 1)
		result = pid ? each->visit(pid, each->context) : 0;
	return result;
}

int cgroup_for_each_pid(const char *cgroup, int (*visit)(pid_t pid, void *context), void *context)
{
	return cgroup_for_each_folder(cgroup, visit_pids, &(struct pid_visit){ visit, context });
}

static int count_pid(pid_t pid, void *count)
{
	(void)pid;
	++*(int *)count;
	return 0;
}

int cgroup_count_pids(const char *cgroup)
{
	int count = 0;

	cgroup_for_each_pid(cgroup, count_pid, &count);
	return count;
}

static int move_to(pid_t pid, void *cgroup)
{
	return cgroup_enter(cgroup, pid) && errno != ESRCH ? -1 : 0;
}

int cgroup_move_all(const char *from, const char *to)
{
	return visit_pids(cgroup_file(from, "").s, &(struct pid_visit){ move_to, (void *)to });
}

static int remove_folder(const char *folder, void *unused)
{
	(void)unused;
	return rmdir(folder) && errno != ENOENT ? -1 : 0;
}

static int is_populated(const char *cgroup)
{
	return lists(cgroup_file(cgroup, "cgroup.events").s, "populated 1");
}

void cgroup_kill(const char *cgroup)
{
	uint64_t deadline = now_ns() + REMOVE_TIMEOUT_NS;

	write_text(cgroup_file(cgroup, "cgroup.kill").s, "1");
	while (is_populated(cgroup) && now_ns() < deadline)
		sleep_ns(10 * NS_PER_MS);
}

void cgroup_remove_briefly(void)
{
	remove_timeout_ns = BRIEF_TIMEOUT_NS;
}

static int try_to_remove(const char *cgroup)
{
	return cgroup_for_each_folder(cgroup, remove_folder, NULL);
}

static int evict_while(int (*is_busy)(const char *cgroup), const char *cgroup,
		       int (*evict)(pid_t pid, void *context), void *context)
{
	uint64_t deadline = now_ns() + remove_timeout_ns;

	while (is_busy(cgroup)) {
		if (now_ns() > deadline)
			return fail(
				"processes will not leave the cgroup %s; end them, and run 'sudo tieremu down'",
				cgroup);
		if (evict)
			cgroup_for_each_pid(cgroup, evict, context);
		else
			write_text(cgroup_file(cgroup, "cgroup.kill").s, "1");
		sleep_ns(10 * NS_PER_MS);
	}
	return 0;
}

int cgroup_empty(const char *cgroup, int (*evict)(pid_t pid, void *context), void *context)
{
	return evict_while(is_populated, cgroup, evict, context);
}

int cgroup_remove(const char *cgroup, int (*evict)(pid_t pid, void *context), void *context)
{
	return evict_while(try_to_remove, cgroup, evict, context);
}

int cgroup_dissolve(const char *cgroup)
{
	uint64_t deadline = now_ns() + DISSOLVE_TIMEOUT_NS;

	while (remove_folder(cgroup_file(cgroup, "").s, NULL)) {
		if (now_ns() > deadline)
			return fail("processes will not leave the cgroup %s", cgroup);
		if (cgroup_move_all(cgroup, cgroup_parent(cgroup).s))
			return -1;
		sleep_ns(NS_PER_MS);
	}
	return 0;
}

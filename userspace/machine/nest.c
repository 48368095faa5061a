// SPDX-License-Identifier: MIT
#include "machine/nest.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/affinity.h"
#include "machine/cgroup.h"
#include "machine/confines.h"
#include "machine/journal.h"

/* A user may name cgroups, and every path that is made from one must fit. */
#define ORIGIN_MAX (PATH_MAX / 2)
/* Processes are born in a cgroup while it is being emptied, and dying ones cannot be moved. */
#define EMPTY_TIMEOUT_NS (2 * NS_PER_S)

static struct path folder_of(const char *cgroup)
{
	return path(CGROUP_MOUNT "%s", cgroup);
}

static struct path leaf_of(const char *cgroup)
{
	return path("%s" NEST_LEAF, cgroup);
}

bool nest_is_leaf(const char *cgroup)
{
	return strcmp(strrchr(cgroup, '/') ?: "", NEST_LEAF) == 0 && strcmp(cgroup, NEST_LEAF) != 0;
}

int nest_origin(pid_t pid, struct path *origin)
{
	if (cgroup_of_pid(pid, origin))
		return -1;
	if (origin->s[0] != '/' || cgroup_within(origin->s, "/..") ||
	    strlen(origin->s) > ORIGIN_MAX)
		return fail(
			"the cgroup of process %d is too deep, or outside this namespace; start it in another",
			pid);
	if (nest_is_leaf(origin->s))
		*origin = cgroup_parent(origin->s);
	return 0;
}

struct idset nest_own_cpus(const struct idset *local)
{
	struct idset allowed;
	struct path own;

	if (nest_origin(getpid(), &own) || cgroup_allowed(own.s, "cpus", &allowed))
		return *local;
	return idset_and(local, &allowed);
}

struct path nest_find_anchor(const char *origin)
{
	struct path at = path("%s", strcmp(origin, "/") == 0 ? "" : origin);

	while (at.s[0] && !folder_confines(folder_of(at.s).s))
		at = cgroup_parent(at.s);
	return at;
}

/* @undo and @value stand in the journal under @subject. */
static int make(const char *cgroup, enum undo undo, const char *subject, const char *value)
{
	if (exists(folder_of(cgroup).s))
		return 0;
	if (journal_add(undo, folder_of(subject).s, value))
		return -1;
	return mkdir(folder_of(cgroup).s, 0755) ? fail("cannot make %s: %m", cgroup) : 0;
}

static int make_leaf(const char *anchor)
{
	return make(leaf_of(anchor).s, UNDO_LEAF, anchor, NEST_LEAF);
}

static bool has_own_processes(const char *cgroup)
{
	char text[16];

	return !read_text(cgroup_file(cgroup, "cgroup.procs").s, text, sizeof(text)) && text[0];
}

static int turn_on(const char *cgroup, const char *controller, bool may_empty)
{
	struct path control = cgroup_file(cgroup, "cgroup.subtree_control");
	uint64_t deadline = now_ns() + EMPTY_TIMEOUT_NS;

	if (journal_add(UNDO_CONTROLLER, folder_of(cgroup).s, controller))
		return -1;
	while (write_text(control.s, "+%s", controller)) {
		if (errno != EBUSY || !may_empty || now_ns() > deadline ||
		    cgroup_move_all(cgroup, leaf_of(cgroup).s))
			return -1;
		sleep_ns(NS_PER_MS);
	}
	return 0;
}

/* Memory first: cpuset would take a cgroup with processes, and make it the root of threads. */
static int hand_down(const char *cgroup)
{
	bool occupied = has_own_processes(cgroup);
	int result;

	if (!cgroup_hands_down(cgroup, "memory") &&
	    ((occupied && make_leaf(cgroup)) || turn_on(cgroup, "memory", occupied)))
		return -1;
	if (cgroup_hands_down(cgroup, "cpuset"))
		return 0;
	if (affinity_save())
		return -1;
	result = turn_on(cgroup, "cpuset", false);
	affinity_restore();
	return result;
}

/* A cgroup above the anchor may have processes too. */
static int hand_down_to(const char *cgroup)
{
	if (!*cgroup)
		return 0;
	return hand_down_to(cgroup_parent(cgroup).s) ?: hand_down(cgroup);
}

int nest_open(const char *anchor)
{
	struct path home = path("%s" CGROUP_HOME, anchor);

	if (cgroup_prepare())
		return -1;
	if (!*anchor)
		return 0;
	/* While the home hands them down, systemd cannot take the controllers from the anchor. */
	if (hand_down_to(anchor) || make(home.s, UNDO_MKDIR, home.s, NULL) ||
	    write_text(cgroup_file(home.s, "cgroup.subtree_control").s, "+memory +cpuset"))
		return fail(
			"a job must stay within the limits of the cgroup %s, and cannot be made there (%s); start it from another cgroup, or ask your admin",
			anchor, last_error());
	return 0;
}

static int undo_changes(const char *cgroup)
{
	int result;

	if (!journal_has(folder_of(cgroup).s))
		return 0;
	if (affinity_save())
		return -1;
	result = journal_unset(folder_of(cgroup).s);
	affinity_restore();
	return result;
}

int nest_close(const char *anchor)
{
	struct path home = folder_of(path("%s" CGROUP_HOME, anchor).s);

	if (!*anchor)
		return 0;
	if (journal_has(home.s) && rmdir(home.s) && errno != ENOENT)
		return 0;
	if (journal_unset(home.s))
		return -1;
	for (struct path at = path("%s", anchor); at.s[0] && !journal_has_below(folder_of(at.s).s);
	     at = cgroup_parent(at.s))
		if (undo_changes(at.s))
			return -1;
	return 0;
}

int nest_enter(const char *origin, pid_t pid)
{
	/* The leaf may come or go between the first two. */
	return cgroup_enter(origin, pid) && cgroup_enter(leaf_of(origin).s, pid)
		       ? cgroup_enter(origin, pid)
		       : 0;
}

struct way_back {
	const char *origin;
	const char *anchor;
};

static int send_back(pid_t pid, void *context)
{
	const struct way_back *way = context;

	if (nest_enter(way->origin, pid) && errno != ESRCH && cgroup_enter(way->anchor, pid) &&
	    *way->anchor && !make_leaf(way->anchor))
		cgroup_enter(leaf_of(way->anchor).s, pid);
	return 0;
}

int nest_send_back(const char *cgroup, const char *origin, const char *anchor)
{
	return cgroup_empty(cgroup, send_back, &(struct way_back){ origin, anchor });
}

/* SPDX-License-Identifier: MIT */
/* Cgroups, each named by its path within the tree: "/tieremu/app". */
#ifndef TIEREMU_CGROUP_H
#define TIEREMU_CGROUP_H

#include <sys/types.h>

#include "base/files.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
/* Holds the cgroups that tieremu makes, below the root or another anchor: see nest.h. */
#define CGROUP_HOME "/tieremu"

/* Fails unless the tree is version 2, with the memory and cpuset controllers. */
int cgroup_check(void);
/* Makes CGROUP_HOME. Under the state lock; the journal undoes it. */
int cgroup_prepare(void);

struct path cgroup_file(const char *cgroup, const char *name);
/* Takes "/a/b", "a/b" or "/sys/fs/cgroup/a/b", and fails unless it exists. */
int cgroup_resolve(const char *text, struct path *cgroup);
int cgroup_of_pid(pid_t pid, struct path *cgroup);
bool cgroup_within(const char *cgroup, const char *ancestor);
/* "" for a child of the root. */
struct path cgroup_parent(const char *cgroup);
/* Whether its children have @controller. */
bool cgroup_hands_down(const char *cgroup, const char *controller);
/* The "cpus" or "mems" that its processes may use. */
int cgroup_allowed(const char *cgroup, const char *kind, struct idset *set);
/* Whether it is one that Slurm keeps a task in. */
bool cgroup_is_slurm_task(const char *cgroup);

int cgroup_create(const char *cgroup, const struct idset *cpus, const struct idset *nodes);
/* Its pages go past zswap, and an OOM kill ends all of it. */
int cgroup_make_paged(const char *cgroup);

struct cgroup_memory {
	uint64_t limit;
	uint64_t held;
	/* Parts of @held: page cache, and copies of what is in swap; locked and kernel memory. */
	uint64_t droppable;
	uint64_t pinned;
	uint64_t swap_limit;
	uint64_t swapped;
};

/* @folder is a whole path. */
int cgroup_read_memory(const char *folder, struct cgroup_memory *memory);

/* Calls @visit for @cgroup's folder and those below, children first, until one is not 0. */
int cgroup_for_each_folder(const char *cgroup, int (*visit)(const char *folder, void *context),
			   void *context);
int cgroup_enter(const char *cgroup, pid_t pid);
/* Calls @visit for each process in @cgroup and below, until it returns other than 0. */
int cgroup_for_each_pid(const char *cgroup, int (*visit)(pid_t pid, void *context), void *context);
int cgroup_count_pids(const char *cgroup);
/* Those of @from itself, once. More may have been born there meanwhile. */
int cgroup_move_all(const char *from, const char *to);
/* @evict takes each process out of @cgroup and those below. If it is NULL, they are killed. */
int cgroup_empty(const char *cgroup, int (*evict)(pid_t pid, void *context), void *context);
/* Does the same, and removes them. */
int cgroup_remove(const char *cgroup, int (*evict)(pid_t pid, void *context), void *context);
/* Removes @cgroup, and gives its processes to its parent. */
int cgroup_dissolve(const char *cgroup);
/* Kills the processes, and waits for them as long as cgroup_remove() would. It needs no lock. */
void cgroup_kill(const char *cgroup);
/* From now on, cgroup_remove() soon gives up: for callers that others must not have to wait for. */
void cgroup_remove_briefly(void);

#endif

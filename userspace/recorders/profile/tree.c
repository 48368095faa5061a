// SPDX-License-Identifier: MIT
#include "recorders/profile/tree.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/units.h"
#include "machine/process.h"

/* A walk holds up the program's mmap() calls, so it may take a 200th of the time. */
#define WALK_FACTOR 200

static const struct process *find(const struct tree *tree, pid_t pid)
{
	for (int i = 0; i < tree->count; i++)
		if (tree->at[i].pid == pid)
			return &tree->at[i];
	return NULL;
}

bool tree_has(const struct tree *tree, pid_t pid)
{
	return find(tree, pid);
}

void tree_add(struct tree *tree, pid_t pid)
{
	if (pid > 0 && tree->count < MAX_PROCESSES && !find(tree, pid))
		tree->at[tree->count++] = (struct process){ .pid = pid };
}

static void add_child(pid_t child, void *tree)
{
	tree_add(tree, child);
}

/* In the middle of an exec, a process has its new name and no auxiliary vector yet. */
static void note_loader(struct tree *tree, struct process *process)
{
	FILE *vector OWNED_FILE = fopen(path("/proc/%d/auxv", process->pid).s, "re");
	Elf64_auxv_t entry;

	process->loader_is_known = !vector;
	if (!vector)
		return;
	while (fread(&entry, sizeof(entry), 1, vector) == 1) {
		if (entry.a_type != AT_BASE)
			continue;
		process->loader_is_known = true;
		if (!entry.a_un.a_val)
			memcpy(tree->static_name, process->name, sizeof(tree->static_name));
	}
}

/* A child that still has its parent's name has not called exec, and so far holds nothing new. */
static void note_name(struct tree *tree, struct process *process, const struct task *task)
{
	const struct process *parent = find(tree, task->parent);

	if (strcmp(process->name, task->name) == 0)
		return;
	if (!process->name[0] && parent && strcmp(parent->name, task->name) == 0)
		process->shared_bytes = MIN(task->resident_bytes, parent->bytes);
	else
		process->shared_bytes = 0;
	memcpy(process->name, task->name, sizeof(process->name));
	process->loader_is_known = false;
}

static uint64_t own_part(const struct process *process, uint64_t bytes)
{
	return bytes - MIN(bytes, process->shared_bytes);
}

uint64_t tree_update(struct tree *tree)
{
	uint64_t most = 0;

	for (int i = 0; i < tree->count; i++) {
		struct process *process = &tree->at[i];
		uint64_t top;
		struct task task;

		if (task_of_pid(process->pid, &task)) {
			*process = tree->at[--tree->count];
			i--;
			continue;
		}
		note_name(tree, process, &task);
		if (!process->loader_is_known)
			note_loader(tree, process);
		top = process->bytes = task.resident_bytes;
		if (task.high_water_bytes > process->high_water_bytes)
			top = MAX(top, task.high_water_bytes -
					       MIN(task.high_water_bytes, task.file_bytes));
		process->high_water_bytes = task.high_water_bytes;
		tree->file_bytes = MAX(tree->file_bytes, task.file_bytes);
		most += own_part(process, top);
		for_each_child(process->pid, add_child, tree);
	}
	return most;
}

struct held tree_held(const struct tree *tree)
{
	struct held held = { 0 };

	for (int i = 0; i < tree->count; i++)
		held.bytes += own_part(&tree->at[i], tree->at[i].bytes);
	held.remote_bytes = held.bytes * tree->remote_share;
	held.local_bytes = held.bytes - held.remote_bytes;
	return held;
}

static void read_sharing(struct process *process)
{
	uint64_t rss = 0, anon = 0, shared = 0;
	char text[2048];
	struct task task;

	if (read_text(path("/proc/%d/smaps_rollup", process->pid).s, text, sizeof(text)) ||
	    !find_field(text, "Pss_Anon", &anon) || !find_field(text, "Pss_Shmem", &shared) ||
	    !find_field(text, "Rss", &rss) || task_of_pid(process->pid, &task))
		return;
	/* Both from the one walk: the process may grow meanwhile. */
	rss = rss * KIB - MIN(rss * KIB, task.file_bytes);
	process->shared_bytes = rss - MIN(rss, (anon + shared) * KIB);
}

void tree_walk(struct tree *tree, const struct tiers *tiers)
{
	uint64_t start = now_ns(), local = 0, remote = 0;

	/* A walk says little of twice the pages. All such early ones cost about twice the last. */
	if (start < tree->walk_after_ns && tree_held(tree).bytes <= 2 * tree->walked_bytes)
		return;
	for (int i = 0; i < tree->count; i++) {
		if (tree->count > 1)
			read_sharing(&tree->at[i]);
		else
			tree->at[i].shared_bytes = 0;
		if (idset_count(&tiers->remote_nodes))
			process_add_pages(tree->at[i].pid, tiers, &local, &remote);
	}
	if (local + remote)
		tree->remote_share = (double)remote / (local + remote);
	tree->walked_bytes = MAX(tree->walked_bytes, tree_held(tree).bytes);
	tree->walk_after_ns = start + WALK_FACTOR * (now_ns() - start);
}

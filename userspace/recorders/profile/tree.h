/* SPDX-License-Identifier: MIT */
/* A program's processes, and the memory that they hold by procfs. Needs no privilege. */
#ifndef TIEREMU_TREE_H
#define TIEREMU_TREE_H

#include <sys/types.h>

#include "base/tiers.h"
#include "recorders/profile/scope.h"

#define MAX_PROCESSES 4096

struct tree {
	int count;
	struct process {
		pid_t pid;
		char name[64];
		bool loader_is_known;
		uint64_t bytes;
		/* The kernel's mark, which counts files too. */
		uint64_t high_water_bytes;
		/* The part of @bytes that is counted for other processes. */
		uint64_t shared_bytes;
	} at[MAX_PROCESSES];

	/* The most that one process had mapped of files. */
	uint64_t file_bytes;
	double remote_share;
	/* When their pages may next be walked, which takes as long as they are many. */
	uint64_t walk_after_ns;
	/* The most that they held at any walk. */
	uint64_t walked_bytes;
	/* The name of one that is statically linked, or empty. */
	char static_name[64];
};

void tree_add(struct tree *tree, pid_t pid);
bool tree_has(const struct tree *tree, pid_t pid);
/*
 * Finds new processes, and drops those that have ended. Returns the most held since the last call.
 */
uint64_t tree_update(struct tree *tree);
/* What they hold now. */
struct held tree_held(const struct tree *tree);
/* Looks which pages they share and in which tier those lie, if that is due. */
void tree_walk(struct tree *tree, const struct tiers *tiers);

#endif

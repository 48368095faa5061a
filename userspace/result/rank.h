/* SPDX-License-Identifier: MIT */
/* Which of a parallel job's ranks a process is, by what its launcher has put in its environment. */
#ifndef TIEREMU_RESULT_RANK_H
#define TIEREMU_RESULT_RANK_H

#include <sys/types.h>

#include "base/files.h"
#include "base/json.h"

/* A place among the tasks that Slurm or an mpirun has started. */
struct rank {
	uint64_t number;
	/* 0 if neither has. */
	uint64_t count;
	uint64_t number_on_node;
	/* 0 if only the step's server knows. */
	uint64_t count_on_node;
};

struct rank rank_of_self(void);
struct rank rank_of_process(pid_t pid);
/* @out, or for one of several ranks its own folder within that, which @own then holds. */
const char *folder_of_rank(const struct rank *rank, const char *out, struct path *own);
/* Adds "slurm", which is null outside a job; and there, for a rank, "mpirun". */
void rank_to_json(const struct rank *rank, json_object *result);

#endif

/* SPDX-License-Identifier: MIT */
/* Which of a Slurm job's tasks a result is of. */
#ifndef TIEREMU_RESULT_RANK_H
#define TIEREMU_RESULT_RANK_H

#include "base/files.h"
#include "base/json.h"

/* The caller's place among the tasks that Slurm, or an mpirun within its job, has started. */
struct rank {
	uint64_t number;
	/* 0 outside a Slurm job. */
	uint64_t count;
	uint64_t number_on_node;
	/* 0 if only the step's server knows. */
	uint64_t count_on_node;
};

struct rank rank_of_self(void);
/* @out, or for one of several ranks its own folder within that, which @own then holds. */
const char *folder_of_rank(const struct rank *rank, const char *out, struct path *own);
/* Adds "slurm", which is null outside a job. */
void rank_to_json(const struct rank *rank, json_object *result);

#endif

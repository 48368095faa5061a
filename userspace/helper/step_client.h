/* SPDX-License-Identifier: MIT */
/* A run's side of a Slurm step. */
#ifndef TIEREMU_HELPER_STEP_CLIENT_H
#define TIEREMU_HELPER_STEP_CLIENT_H

#include "base/json.h"
#include "helper/step_policy.h"

/* The caller's place among the tasks that Slurm, or an mpirun within its job, has started. */
struct rank {
	uint64_t number;
	/* 0 outside a Slurm job. */
	uint64_t count;
	uint64_t number_on_node;
	/* 0 if only the step's policy knows. */
	uint64_t count_on_node;
};

struct rank rank_of_self(void);
/* @out, or for one of several ranks its own folder within that, which @own then holds. */
const char *folder_of_rank(const struct rank *rank, const char *out, struct path *own);
/* Adds "slurm", which is null outside a job. */
void rank_to_json(const struct rank *rank, json_object *result);

/*
 * Where the caller's step has a server, fills in @policy and @helper_socket. Else changes neither.
 */
int step_join(struct step_policy *policy, int *helper_socket);

#endif

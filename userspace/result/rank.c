// SPDX-License-Identifier: MIT
#include "result/rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

#define MAX_RANKS (1 << 30)
#define MAX_ENVIRONMENT_BYTES MIB

/* An mpirun's own come first: its ranks inherit Slurm's from the one daemon on their node. */
static const struct launcher {
	const char *number, *count, *number_on_node, *count_on_node;
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
	  "OMPI_COMM_WORLD_LOCAL_SIZE" },
	{ "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS" },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "" },
};

/* @environment has its entries one after another, and an empty one at its end. NULL is our own. */
static bool read_variable(const char *environment, const char *name, uint64_t *value)
{
	const char *text = environment ? NULL : getenv(name);
	size_t length = strlen(name);

	for (const char *at = environment; at && *at && !text; at += strlen(at) + 1)
		if (strncmp(at, name, length) == 0 && at[length] == '=')
			text = at + length + 1;
	return text && !parse_count(text, 0, MAX_RANKS, value);
}

static struct rank rank_in(const char *environment)
{
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		struct rank rank = { 0 };

		if (read_variable(environment, launchers[i].number, &rank.number) &&
		    read_variable(environment, launchers[i].count, &rank.count) &&
		    rank.number < rank.count &&
		    read_variable(environment, launchers[i].number_on_node, &rank.number_on_node)) {
			read_variable(environment, launchers[i].count_on_node, &rank.count_on_node);
			return rank;
		}
	}
	return (struct rank){ 0 };
}

struct rank rank_of_self(void)
{
	struct rank rank = rank_in(NULL);

	return rank.count || !getenv("SLURM_JOB_ID") ? rank : (struct rank){ .count = 1 };
}

struct rank rank_of_process(pid_t pid)
{
	static char environment[MAX_ENVIRONMENT_BYTES + 2];
	FILE *file OWNED_FILE = fopen(path("/proc/%d/environ", pid).s, "re");
	size_t length = file ? fread(environment, 1, MAX_ENVIRONMENT_BYTES, file) : 0;

	environment[length] = environment[length + 1] = '\0';
	return rank_in(environment);
}

const char *folder_of_rank(const struct rank *rank, const char *out, struct path *own)
{
	if (!out || rank->count < 2)
		return out;
	*own = path("%s/rank-%lu", out, rank->number);
	return own->s;
}

static void put_place(const struct rank *rank, json_object *object)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	json_put_text(object, "node", getenv("SLURMD_NODENAME") ?: host);
	json_put_u64(object, "rank", rank->number);
	json_put_u64(object, "tasks", rank->count);
}

void rank_to_json(const struct rank *rank, json_object *result)
{
	json_object *slurm;

	json_put_null(result, "slurm");
	if (!rank->count)
		return;
	if (!getenv("SLURM_JOB_ID")) {
		put_place(rank, json_put_object(result, "mpirun"));
		return;
	}
	slurm = json_put_object(result, "slurm");
	json_put_text(slurm, "job_id", getenv("SLURM_JOB_ID"));
	json_put_text(slurm, "step_id", getenv("SLURM_STEP_ID") ?: "batch");
	put_place(rank, slurm);
}

// SPDX-License-Identifier: MIT
#include "result/rank.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

#define MAX_RANKS (1 << 30)

/* An mpirun's own come first: its ranks inherit Slurm's from the one daemon on their node. */
static const struct launcher {
	const char *number, *count, *number_on_node, *count_on_node;
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
	  "OMPI_COMM_WORLD_LOCAL_SIZE" },
	{ "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS" },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "" },
};

static bool read_variable(const char *name, uint64_t *value)
{
	return !parse_count(getenv(name) ?: "", 0, MAX_RANKS, value);
}

struct rank rank_of_self(void)
{
	if (!getenv("SLURM_JOB_ID"))
		return (struct rank){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		struct rank rank = { 0 };

		if (read_variable(launchers[i].number, &rank.number) &&
		    read_variable(launchers[i].count, &rank.count) && rank.number < rank.count &&
		    read_variable(launchers[i].number_on_node, &rank.number_on_node)) {
			read_variable(launchers[i].count_on_node, &rank.count_on_node);
			return rank;
		}
	}
	return (struct rank){ .count = 1 };
}

const char *folder_of_rank(const struct rank *rank, const char *out, struct path *own)
{
	if (!out || rank->count < 2)
		return out;
	*own = path("%s/rank-%lu", out, rank->number);
	return own->s;
}

void rank_to_json(const struct rank *rank, json_object *result)
{
	char host[HOST_NAME_MAX + 1] = "";
	json_object *slurm;

	if (!rank->count) {
		json_put_null(result, "slurm");
		return;
	}
	gethostname(host, sizeof(host) - 1);
	slurm = json_put_object(result, "slurm");
	json_put_text(slurm, "job_id", getenv("SLURM_JOB_ID"));
	json_put_text(slurm, "step_id", getenv("SLURM_STEP_ID") ?: "batch");
	json_put_text(slurm, "node", getenv("SLURMD_NODENAME") ?: host);
	json_put_u64(slurm, "rank", rank->number);
	json_put_u64(slurm, "tasks", rank->count);
}

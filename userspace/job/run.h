/* SPDX-License-Identifier: MIT */
/* One job, from its start to its result. */
#ifndef TIEREMU_RUN_H
#define TIEREMU_RUN_H

#include <time.h>

#include "helper/client.h"
#include "helper/step_client.h"
#include "job/delay_calibration.h"
#include "job/describe.h"
#include "job/mailbox_reader.h"
#include "job/paging.h"
#include "job/placement.h"
#include "machine/pool.h"
#include "result/folder.h"
#include "result/rank.h"

#define EXIT_RUN_FAILED 125

#define POLICY_CHOICES "first-touch|hot|kernel"
enum {
	POLICY_FIRST_TOUCH,
	POLICY_HOT,
	POLICY_KERNEL
};

static inline const char *policy_name(int policy)
{
	return (const char *[]){ "first-touch", "hot", "kernel" }[policy];
}

struct recording {
	const struct recorder *recorder;
	void *state;
};

struct run {
	char **command;
	/* The result folder, or NULL. */
	const char *out;
	/* The tier file, or NULL. */
	const char *tier;
	/* The folder of a self-test, or NULL; and what that found. */
	const char *calibration_folder;
	struct delay_calibration calibration;
	/* Exit statuses, besides 0, after which the program may be run again. */
	struct idset ok_statuses;
	/* How long to record what was attached; 0 for no limit. */
	uint64_t duration_ns;
	bool as_json;
	/* The program gets no transparent huge pages. */
	bool small_pages;
	/* NULL after the last. There may be none. */
	const struct recorder *const *recorders;
	/* The profile's recorder keeps this from pass to pass. NULL for a plain run. */
	struct profile *profile;
	/* The program preloads the allocation tracker. */
	bool wants_objects;
	/* A profile with no module or no root: the program runs as it is, and has no helper. */
	bool jobless;
	struct line why_jobless;
	struct placement placement;
	int policy;
	/* The most that 'hot' moves each way. */
	uint64_t policy_bytes_per_s;
	struct tiers tiers;
	struct job_request request;
	struct helper helper;
	/* Under Slurm. */
	struct step_policy step;
	struct rank rank;
	/* What @out points to for one of several ranks. */
	struct path rank_folder;

	/* While the program runs. */
	struct mailbox_reader reader;
	struct job_files files;
	/* Until run_release(). */
	struct recording *recordings;
	int nr_recordings;

	/* What happened. */
	time_t started_at;
	bool finished;
	uint64_t wall_ns;
	int exit_status;
	uint64_t high_water_bytes;
	uint64_t user_ns;
	uint64_t cpu_ns;
	bool interrupted;
	/* What was attached came to its own end. */
	bool target_ended;
	/* The job's last reading, with the limits that it started under. */
	struct job_view view;
	struct link_model link_model;
	struct paging paging;
	struct pool_settings pool;
	bool limits_changed;
	/* Someone removed the job while the program ran. */
	bool job_lost;
	struct job_outcome outcome;
	struct folder folder;
};

/* Each returns the status to exit with, and has reported any failure. */
int run_job(struct run *run);
/* For a run that has finished with @status: its summary, and the last word in its folder. */
int run_report(struct run *run, int status);
/* Whether the program came to its own end, with 0 or one of the statuses that are ok. */
bool run_ended_well(const struct run *run, int status);
/* After run_job(), and any report. */
void run_release(struct run *run);

/* What run.json holds. */
json_object *run_to_json(const struct run *run);
/* On standard error. */
void print_summary(const struct run *run, json_object *result);

#endif

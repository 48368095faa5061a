/* SPDX-License-Identifier: MIT */
/* A job as the module has it: a configfs folder of settings and counters. */
#ifndef TIEREMU_JOB_H
#define TIEREMU_JOB_H

#include <glob.h>
#include <sys/types.h>

#include "base/json.h"
#include "machine/module.h"
#include "machine/sensor.h"
#include "uapi.h"

#define JOB_NAME_MAX 64

struct limits {
	/* NO_LIMIT for no cap. */
	uint64_t local_bytes;
	/* 0 if unknown. */
	uint64_t footprint_bytes;
	uint64_t extra_latency_ns;
	uint64_t count_page_cache;
	uint64_t ignore_mapped_files;
	/* Else it gets no new ones while page tables sense it. */
	uint64_t keep_huge_pages;
	/* Linux promotes and demotes its pages. The balloon then follows the job's cap. */
	uint64_t kernel_tiering;
	/* The cap is then the cgroup's memory.max, and the latency that of a request. */
	uint64_t paged;
	uint64_t request_latency_ns;
	/* Of the cap, what first touch may not use. */
	uint64_t reserve_bytes;
	/* So many pages to each tier in turn, unless the second is 0. */
	uint64_t interleave_local;
	uint64_t interleave_remote;
	/* For a self-test: the latency goes to the local tier's accesses. */
	uint64_t charge_local;
	/* From a calibration: so many of the waits that are sensed, and so many by run time. */
	uint64_t wait_percent;
	uint64_t blind_waits_per_s;
	/* The reads' share of its traffic, where the link's counters do not tell. 0 if unknown. */
	uint64_t read_percent;
	/* Its threads pay at each system call too. That slows those of the whole machine a little.
	 */
	uint64_t fine_delay;
};

#define NO_LIMITS ((struct limits){ .local_bytes = NO_LIMIT, .wait_percent = 100 })

/* clang-format off */
#define JOB_STATS(DO) \
	DO(running) DO(local_bytes) DO(remote_bytes) DO(capped_bytes) \
	DO(peak_local_bytes) DO(peak_remote_bytes) DO(peak_bytes) \
	DO(file_local_bytes) DO(file_remote_bytes) DO(peak_file_local_bytes) DO(peak_file_remote_bytes) \
	DO(peak_with_files_bytes) DO(stray_ns) DO(debt_ns) DO(unheld_write_ns) JOB_COUNTERS(DO)
/* clang-format on */
#define DECLARE_STAT(name) uint64_t name;

struct job_stats {
	JOB_STATS(DECLARE_STAT)
};

/* The most memory that it had of the kinds that a cap with these @limits is a share of. */
uint64_t footprint_of(const struct limits *limits, const struct job_stats *stats);

/* What only its processes' page tables tell. Stray pages are past the cap, and have not moved. */
struct mapped_bytes {
	uint64_t file_local;
	uint64_t file_remote;
	uint64_t huge_local;
	uint64_t huge_remote;
	uint64_t stray;
};

int job_check_name(const char *name);
/* Whether both are steps, or runs in steps, of one Slurm job: slurm-JOB.STEP[-RUN]. */
bool job_same_allocation(const char *name, const char *other);
bool job_exists(const char *name);
/* Tells a job from an earlier one of its name. 0 if there is none. */
ino_t job_identity(const char *name);
/* Fails, naming `status`, unless the job exists. */
int job_need(const char *name);
/* Fills @found with the jobs' names, in order; free it with globfree(). */
void job_list(glob_t *found);
/* The job that @cgroup is part of, if any. */
bool job_of_cgroup(const char *cgroup, struct path *name);

int job_read_limits(const char *name, struct limits *limits);
int job_read_stats(const char *name, struct job_stats *stats);
void job_stats_to_json(const struct job_stats *stats, json_object *object);
bool job_is_paged(const char *name);
/* Whether it runs under --policy kernel. */
bool job_is_tiered(const char *name);
enum sensor job_sensor(const char *name);
/* Empty if the job has not been started. */
int job_read_cgroup(const char *name, struct path *cgroup);

int job_start(const char *name, const char *cgroup, const struct limits *limits,
	      enum sensor sensor);
/* Anonymous and shared memory that its processes brought along, and that other cgroups pay for. */
int job_write_inherited(const char *name, uint64_t local_bytes, uint64_t remote_bytes);
uint64_t job_inherited_bytes(const char *name);
int job_reset_peaks(const char *name);
/* Of a timed job. A thread that has ended stays until another needs its place. */
void job_for_each_thread(const char *name,
			 void (*visit)(const struct thread_totals *thread, size_t place,
				       void *context),
			 void *context);
int job_write_limits(const char *name, const struct limits *limits);
/* Pages the excess out before it returns. */
int job_write_paged_cap(const char *cgroup, const struct limits *limits);
int job_set_latency(const char *name, uint64_t extra_ns);
int job_write_mapped(const char *name, const struct mapped_bytes *bytes);
int job_release_reserve(const char *name);
/*
 * Profiles the job on @cgroup until the descriptor that it returns is closed. Needs root, and shows
 * only what @user could trace.
 */
int job_open_heat(const char *cgroup, uid_t user);
int job_stop(const char *name);

#endif

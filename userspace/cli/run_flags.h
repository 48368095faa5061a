/* SPDX-License-Identifier: MIT */
/* The flags that run and profile share, and the run that they come to. */
#ifndef TIEREMU_RUN_FLAGS_H
#define TIEREMU_RUN_FLAGS_H

#include <math.h>

#include "cli/limit_flags.h"
#include "cli/recorders.h"
#include "job/run.h"

#define THP_CHOICES "auto|sensor|never|keep"
#define THP_HELP "CMD's huge pages (default: off only where the run needs that)"
enum {
	THP_AUTO,
	/* As if the run had a latency: for a baseline. */
	THP_SENSOR,
	THP_NEVER,
	THP_KEEP
};

#define CAP_BY_WASTE 1

struct run_flags {
	struct limit_flags limits;
	struct loi_flags loi;
	const char *name;
	/* What to attach, in place of a command. */
	uint64_t pid;
	const char *cgroup;
	bool fine_delay;
	int cap_by;
	int sensor;
	int thp;
	int link;
	bool link_given;
	bool pool_given;
	bool policy_given;
	bool policy_rate_given;
	bool dry_run;
	/* With no injectors, it has the CPUs that it would have beside them. */
	bool for_loi;
};

#define NEW_RUN                                                                                 \
	{                                                                                       \
		.request = { .limits = NO_LIMITS, .loi = NAN, .interval_ns = 500 * NS_PER_MS }, \
		.policy_bytes_per_s = 200000000, .recorders = all_recorders                     \
	}
#define NEW_RUN_FLAGS             \
	{                         \
		.link = LINK_AUTO \
	}

int flag_interleave(const struct flag *flag, const char *text);

#define FINE_DELAY_FLAG(flags)                                      \
	FLAG("fine-delay", NULL, flag_switch, &(flags)->fine_delay, \
	     "pay before each system call, so that each request has its own delay")

#define RUN_FLAGS(run, flags)                                                                       \
	LIMIT_FLAGS(&(flags)->limits, "SIZE|DIR|measure"), FINE_DELAY_FLAG(flags),                  \
		FLAG("mode", "direct|paged", flag_choice, &(flags)->limits.paged,                   \
		     "loads reach remote memory (default), or pages are faulted in",                \
		     .given = &(flags)->limits.mode_given),                                         \
		FLAG("pool", "SIZE", flag_size, &(run)->request.pool_bytes,                         \
		     "in paged mode, the most that it may page out (default: no limit)",            \
		     .given = &(flags)->pool_given),                                                \
		FLAG("place", "local|remote:SITE", flag_place, &(run)->placement,                   \
		     "put the objects from FILE:LINE or FUNCTION in that tier; may be repeated"),   \
		FLAG("reserve", "SIZE", flag_size, &(run)->request.limits.reserve_bytes,            \
		     "hold this much of the cap back until the program releases it"),               \
		FLAG("interleave", "N:M", flag_interleave, &(run)->request.limits,                  \
		     "place N pages local and M remote in turn"),                                   \
		FLAG("policy", POLICY_CHOICES, flag_choice, &(run)->policy,                         \
		     "what moves its pages later: nothing (default), tieremu, or Linux",            \
		     .given = &(flags)->policy_given),                                              \
		FLAG("policy-rate", "RATE", flag_rate, &(run)->policy_bytes_per_s,                  \
		     "the most that 'hot' moves each way (default 200MB/s)",                        \
		     .given = &(flags)->policy_rate_given),                                         \
		FLAG("cap-by", "cgroup|waste", flag_choice, &(flags)->cap_by,                       \
		     "cap this job alone (default), or the whole node"),                            \
		LOI_FLAGS(                                                                          \
			&(flags)->loi,                                                              \
			"interference, in % of the modelled bandwidth, else of peak link traffic"), \
		FLAG("ic", NULL, flag_switch, &(run)->request.ic,                                   \
		     "measure how much the job slows a probe that shares its link"),                \
		FLAG("cpus", "LIST", flag_list, &(run)->request.cpus,                               \
		     "the job's CPUs (default: the local ones, less the injectors')"),              \
		FLAG("injector-cpus", "LIST", flag_list, &(run)->request.injector_cpus,             \
		     "lbench's CPUs (default: a quarter of the cores, or all outside --cpus)"),     \
		FLAG("sensor", SENSOR_CHOICES, flag_choice, &(flags)->sensor,                       \
		     "what counts remote accesses (default: as 'up' chose)"),                       \
		FLAG("thp", THP_CHOICES, flag_choice, &(flags)->thp, THP_HELP),                     \
		FLAG("calibration", "DIR", flag_text, &(run)->calibration_folder,                   \
		     "let CMD's own 'selftest --out' set the total delay"),                         \
		FLAG("name", "NAME", flag_text, &(flags)->name,                                     \
		     "the job's name (default run-PID)"),                                           \
		FLAG("out", "DIR", flag_text, &(run)->out, "write a result folder"),                \
		FLAG("link", LINK_TOOL_CHOICES, flag_choice, &(flags)->link,                        \
		     "with --out, how to capture link traffic (default auto)",                      \
		     .given = &(flags)->link_given),                                                \
		FLAG("interval", "TIME", flag_time, &(run)->request.interval_ns,                    \
		     "between rows of the time series (default 500ms)"),                            \
		FLAG("dry-run", NULL, flag_switch, &(flags)->dry_run,                               \
		     "check the flags, print the settings, and run nothing"),                       \
		FLAG("json", NULL, flag_switch, &(run)->as_json, "print the summary as JSON")

/* For the verbs that run CMD several times. */
#define OK_STATUS_FLAG(run, ...)                                  \
	FLAG("ok-status", "LIST", flag_list, &(run)->ok_statuses, \
	     "go on after CMD has ended with one of these statuses", __VA_ARGS__)

/* For a job that will have @sensor. */
int apply_fine_delay(const struct run_flags *flags, enum sensor sensor, struct limits *limits);
/* What can be judged without the machine. */
int run_check(struct run *run, struct run_flags *flags, char **command);
/* The rest, and starts the helper. A profile that needs no job does without if it must. */
int run_resolve(struct run *run, const struct run_flags *flags);
/* Both of those. */
int run_prepare(struct run *run, struct run_flags *flags, char **command);
/* In its place, for --dry-run. Returns the status to exit with. */
int run_dry(struct run *run, struct run_flags *flags, char **command);
/* The unlimited first run, if it was asked for. Returns 0, or the status to exit with. */
int run_measure_footprint(struct run *run, struct run_flags *flags);

#endif

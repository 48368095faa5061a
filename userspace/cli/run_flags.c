// SPDX-License-Identifier: MIT
#include "cli/run_flags.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/run_attach.h"
#include "cli/run_policy.h"
#include "cli/run_step.h"
#include "config/cpu_model.h"
#include "job/program.h"
#include "machine/cgroup.h"
#include "machine/process.h"
#include "patterns/buffer.h"
#include "uapi.h"

int flag_interleave(const struct flag *flag, const char *text)
{
	const char *colon = strchrnul(text, ':');
	struct limits *limits = flag->target;

	if (!*colon ||
	    parse_count(path("%.*s", (int)(colon - text), text).s, 1, MAX_INTERLEAVE,
			&limits->interleave_local) ||
	    parse_count(colon + 1, 1, MAX_INTERLEAVE, &limits->interleave_remote))
		return fail(
			"'%s' is no ratio; write local and remote pages, each from 1 to %d, as in 3:1",
			text, MAX_INTERLEAVE);
	return 0;
}

static int check_placement(const struct run *run, const struct run_flags *flags)
{
	const struct limits *limits = &run->request.limits;
	const struct share *local = &flags->limits.local;

	if ((limits->reserve_bytes || limits->interleave_remote || run->placement.nr_rules) &&
	    flags->limits.paged)
		return fail(
			"a paged job has all its pages local; leave out --place, --reserve and --interleave");
	if (limits->reserve_bytes && (!local->given || flags->cap_by == CAP_BY_WASTE ||
				      (!local->is_percent && local->bytes == NO_LIMIT)))
		return fail(
			"--reserve holds back part of the job's own cap; add --local, and no --cap-by");
	return 0;
}

static int check_reserve(const struct limits *limits)
{
	if (limits->reserve_bytes > limits->local_bytes)
		return fail("a reserve of %s is more than the cap of %s; lower --reserve",
			    size_text(limits->reserve_bytes).s, size_text(limits->local_bytes).s);
	return 0;
}

static int check_usage(const struct run *run, const struct run_flags *flags)
{
	if (!run->command[0])
		return fail(
			"no command; give one after --, as in 'tieremu run --local 1G -- ./app'");
	if (flags->cap_by == CAP_BY_WASTE &&
	    (!flags->limits.local.given ||
	     (!flags->limits.local.is_percent && flags->limits.local.bytes == NO_LIMIT)))
		return fail("--cap-by waste has no cap to apply; add --local");
	if (flags->limits.paged && flags->cap_by == CAP_BY_WASTE)
		return fail("a paged job is capped by its cgroup; leave out --cap-by");
	if (flags->limits.paged && run->calibration_folder)
		return fail("a paged job makes no remote loads; leave out --calibration");
	if (flags->pool_given && !flags->limits.paged)
		return fail("--pool is for paged mode; add --mode paged");
	if (flags->pool_given && run->request.pool_bytes < MIN_POOL_BYTES)
		return fail("--pool is too small; give at least %s", size_text(MIN_POOL_BYTES).s);
	if (flags->link_given && flags->link != LINK_NONE && !run->out)
		return fail("--link writes into a result folder; add --out DIR");
	if (run->request.interval_ns < LINK_INTERVAL_MIN_NS ||
	    run->request.interval_ns > LINK_INTERVAL_MAX_NS)
		return fail("--interval is out of range; give %s to %s",
			    time_text(LINK_INTERVAL_MIN_NS).s, time_text(LINK_INTERVAL_MAX_NS).s);
	if (idset_intersects(&run->request.cpus, &run->request.injector_cpus))
		return fail(
			"--cpus and --injector-cpus overlap; the injectors need CPUs of their own");
	if (flags->name && job_check_name(flags->name))
		return -1;
	return check_placement(run, flags) ?: policy_check_usage(run, flags)
		       ?: limits_check(&flags->limits, run->request.limits.footprint_bytes, true);
}

static int choose_neighbour(struct job_request *request, const struct run_flags *flags)
{
	if (loi_flags_resolve(&flags->loi, &request->loi, &request->loi_range))
		return -1;
	if (request->ic && request->loi > 0)
		return fail(
			"--ic measures what the job alone does to the link, and --loi would add to that; give one of them");
	if (request->ic)
		request->loi = 0;
	return 0;
}

/* --loi 0 sets the same CPUs aside as --loi 50, so that the two runs can be compared. */
static int choose_cpus(struct run *run, const struct run_flags *flags)
{
	const struct tiers *tiers = &run->tiers;
	struct job_request *request = &run->request;
	struct idset offered = step_cpus(run), spare;

	if (request->attaches && attach_cpus(run, &offered))
		return -1;
	spare = idset_minus(&offered, &request->cpus);
	if (check_local_cpus("--cpus", &request->cpus, tiers) ||
	    check_local_cpus("--injector-cpus", &request->injector_cpus, tiers))
		return -1;
	if (!idset_count(&offered))
		return fail("you may use none of the local CPUs, %s; start from another cgroup",
			    idset_text(&tiers->local_cpus).s);
	if ((!isnan(request->loi) || flags->for_loi) && !idset_count(&request->injector_cpus))
		request->injector_cpus =
			idset_count(&request->cpus) ? spare : quarter_of_cores(&spare);
	if (!idset_count(&request->cpus))
		request->cpus = idset_minus(&spare, &request->injector_cpus);
	if (!idset_count(&request->cpus) ||
	    (!isnan(request->loi) && !idset_count(&request->injector_cpus)))
		return fail(
			"the job and the injectors each need a CPU of %s; divide them with --cpus and --injector-cpus",
			idset_text(&offered).s);
	return 0;
}

static bool pcm_may_run(void)
{
	struct cpu_model cpu;

	return cpu_model_read(&cpu) || strcmp(cpu.vendor, "GenuineIntel") == 0;
}

/* PCM takes counters that the pmu sensor needs, and may reprogram them behind the kernel's back. */
static int choose_sensor(struct job_request *request, const struct run_flags *flags,
			 bool pmu_is_calibrated)
{
	enum link_tool tool;

	if (request->sensor == SENSOR_PAGETABLE || request->limits.paged ||
	    request->link == LINK_NONE || !pcm_may_run() || link_choose(request->link, &tool))
		return 0;
	if (tool == LINK_PERF) {
		request->link = tool;
		return 0;
	}
	if (pmu_is_calibrated && request->link == LINK_AUTO) {
		warning("the calibration is of the pmu sensor, which cannot share the counters with %s, so the link is not captured; install perf",
			link_tool_name(tool));
		request->link = LINK_NONE;
		return 0;
	}
	if (flags->sensor == SENSOR_PMU || pmu_is_calibrated)
		return fail(
			"the pmu sensor cannot share the counters with %s; add --link none, or install perf",
			link_tool_name(tool));
	warning("the pmu sensor cannot share the counters with %s, so this run uses page tables; '--link none' keeps it",
		link_tool_name(tool));
	request->sensor = SENSOR_PAGETABLE;
	return 0;
}

/* A calibration scales one sensor's count, so it brings that sensor with it. */
static int calibrate(struct run *run, const struct run_flags *flags)
{
	struct delay_calibration *calibration = &run->calibration;
	struct job_request *request = &run->request;
	bool any_host = in_step(run) || run->rank.count > 1 || (flags->dry_run && run->rank.count);
	enum sensor sensor;

	if (delay_calibration_load(run->calibration_folder, run->command, &run->tiers, any_host,
				   calibration, &sensor))
		return -1;
	if (!calibration->usable)
		return choose_sensor(request, flags, false);
	if (flags->sensor == SENSOR_AUTO && sensor == SENSOR_PAGETABLE)
		request->sensor = sensor;
	if (choose_sensor(request, flags, sensor == SENSOR_PMU))
		return -1;
	if (request->sensor != sensor)
		return fail(
			"--calibration %s is of the %s sensor; make one with 'tieremu selftest --sensor %s'",
			run->calibration_folder, sensor_name(sensor), sensor_name(request->sensor));
	request->limits.wait_percent = calibration->wait_percent;
	request->limits.blind_waits_per_s = calibration->blind_waits_per_s;
	return 0;
}

/* A huge page has one accessed bit, and is paged out whole. */
static bool needs_small_pages(const struct run *run, const struct run_flags *flags)
{
	const struct job_request *request = &run->request;
	struct link_model link;

	if (request->limits.paged || run->policy == POLICY_HOT)
		return true;
	/* On some CPUs only runs with a modelled link have page tables, and no baseline has one. */
	if (flags->thp == THP_SENSOR && flags->sensor == SENSOR_AUTO && !counters_can_load_link())
		return true;
	return request->sensor == SENSOR_PAGETABLE &&
	       (flags->thp == THP_SENSOR || request->limits.extra_latency_ns || run->profile ||
		(request->link_model.bytes_per_s && request->link_model.bytes_per_s != NO_LIMIT) ||
		(!link_model_read(&link, NULL) && link.bytes_per_s != NO_LIMIT));
}

static int choose_pages(struct run *run, const struct run_flags *flags)
{
	const struct delay_calibration *calibration = &run->calibration;

	if (flags->thp == THP_NEVER || flags->thp == THP_KEEP)
		run->small_pages = flags->thp == THP_NEVER;
	else if (calibration->usable)
		run->small_pages = calibration->small_pages;
	else
		run->small_pages = needs_small_pages(run, flags);
	if (calibration->usable && calibration->small_pages != run->small_pages &&
	    strcmp(thp_setting(false).s, thp_setting(true).s) != 0)
		return fail(
			"--calibration %s was made with --thp %s; give that, or leave --thp out",
			run->calibration_folder, calibration->small_pages ? "never" : "keep");
	return 0;
}

int apply_fine_delay(const struct run_flags *flags, enum sensor sensor, struct limits *limits)
{
	if (flags->fine_delay && flags->limits.paged)
		return fail("a paged job waits in each fault already; leave out --fine-delay");
	if (flags->fine_delay && sensor != SENSOR_PMU)
		return fail(
			"--fine-delay needs counters, and this job would be sensed by page tables; add --sensor pmu if 'tieremu doctor' finds any, or leave it out");
	limits->fine_delay = flags->fine_delay;
	return 0;
}

static int prepare(struct run *run, const struct run_flags *flags)
{
	struct job_request *request = &run->request;
	struct path own, outer, name;

	if (tiers_read(&run->tiers) || cgroup_check() || choose_cpus(run, flags))
		return -1;
	/* A dry run cannot tell a Slurm step's job, which would make way for it, from another. */
	if (!flags->dry_run && !cgroup_of_pid(getpid(), &own) && job_of_cgroup(own.s, &outer))
		return fail(
			"this shell is in the job '%s', and jobs cannot nest; use another, or detach it",
			outer.s);
	name = flags->name ? path("%s", flags->name) : path("run-%d", getpid());
	if (flags->name && run->rank.count > 1 && !in_step(run))
		name = path("%s-%" PRIu64, name.s, run->rank.number);
	if (in_step(run))
		name = path("%s-%s", run->step.name, name.s);
	if (job_check_name(name.s))
		return -1;
	memcpy(request->name, name.s, sizeof(request->name));
	request->limits.paged = flags->limits.paged;
	request->by_waste = flags->cap_by == CAP_BY_WASTE;
	request->link = run->out ? flags->link : LINK_NONE;
	run->tier = flags->limits.link.tier.file.s[0] ? flags->limits.link.tier.file.s : NULL;
	if (link_flags_resolve(&flags->limits.link, &request->link_model) ||
	    limits_apply(&flags->limits, &run->tiers, &request->limits))
		return -1;
	if (!flags->limits.footprint.measure && check_reserve(&request->limits))
		return -1;
	/* The pmu sensor would hold the counters that a profile needs. */
	request->sensor = flags->sensor;
	if (request->sensor == SENSOR_AUTO)
		request->sensor =
			run->profile ? SENSOR_PAGETABLE : sensor_for_link(&request->link_model);
	if (run->calibration_folder ? calibrate(run, flags) : choose_sensor(request, flags, false))
		return -1;
	return apply_fine_delay(flags, request->sensor, &request->limits) ?: (request->attaches ? 0 : choose_pages(run, flags)) ?: policy_resolve(run, flags);
}

static bool asks_for_job(const struct run *run, const struct run_flags *flags)
{
	const struct limit_flags *limits = &flags->limits;
	const struct job_request *request = &run->request;

	return request->attaches || flags->fine_delay || limits->local.given ||
	       limits->latency.given || limits->paged || limits->link.tier.file.s[0] ||
	       limits->link.model.bytes_per_s || limits->footprint.measure ||
	       request->limits.interleave_remote || run->policy != POLICY_FIRST_TOUCH ||
	       !isnan(request->loi) || run->calibration_folder || flags->sensor != SENSOR_AUTO ||
	       (flags->link_given && flags->link != LINK_NONE);
}

/*
 * Where the module has made no tiers, the remote one is the nodes that the program cannot run on.
 */
static int prepare_jobless(struct run *run, const struct run_flags *flags)
{
	struct idset *cpus = &run->request.cpus, nodes = { 0 };
	struct tiers *tiers = &run->tiers;

	run->jobless = true;
	run->small_pages = flags->thp == THP_NEVER;
	run->why_jobless = printable(last_error());
	run->request.link = LINK_NONE;
	if (drop_sudo(true) || (idset_count(cpus) && run_on(cpus)))
		return -1;
	sched_getaffinity(0, sizeof(*cpus), (cpu_set_t *)cpus);
	if (!tiers_read(tiers))
		return 0;
	*tiers = (struct tiers){ .local_cpus = *cpus };
	read_idset(sys_path("/sys/devices/system/node/has_memory").s, &nodes);
	idset_for_each(node, &nodes) {
		struct idset one = idset_of(node), near;

		near = cpus_of_nodes(&one);
		idset_add(idset_intersects(&near, cpus) ? &tiers->local_nodes
							: &tiers->remote_nodes,
			  node);
	}
	return 0;
}

int run_check(struct run *run, struct run_flags *flags, char **command)
{
	run->command = command;
	if (!flags->limits.mode_given)
		flags->limits.paged = flags->limits.link.tier.paged;
	if (step_enter(run, flags) || check_usage(run, flags) ||
	    choose_neighbour(&run->request, flags))
		return -1;
	if (!isnan(run->request.loi) && run->rank.count_on_node > 1)
		return fail(
			"--loi and --ic need CPUs that no rank uses; start mpirun under tieremu, or one rank on each node");
	return run->out ? result_check_folder(run->out) : 0;
}

int run_resolve(struct run *run, const struct run_flags *flags)
{
	struct idset cpus = run->request.cpus;
	bool needs_job = !run->profile || in_step(run) || asks_for_job(run, flags);

	if (!needs_job && tiers_read(&run->tiers))
		return prepare_jobless(run, flags);
	if (prepare(run, flags))
		return -1;
	if (in_step(run) || flags->dry_run || !helper_start(&run->helper))
		return 0;
	if (needs_job)
		return -1;
	run->request.cpus = cpus;
	return prepare_jobless(run, flags);
}

int run_prepare(struct run *run, struct run_flags *flags, char **command)
{
	return run_check(run, flags, command) ?: run_resolve(run, flags);
}

int run_measure_footprint(struct run *run, struct run_flags *flags)
{
	struct run trial = { .command = run->command,
			     .tiers = run->tiers,
			     .request = run->request,
			     .small_pages = run->small_pages,
			     .ok_statuses = run->ok_statuses,
			     .helper = run->helper };
	off_t input = lseek(STDIN_FILENO, 0, SEEK_CUR);
	int status;

	if (!flags->limits.footprint.measure)
		return 0;
	trial.request.limits = NO_LIMITS;
	trial.request.by_waste = false;
	trial.request.profiled = false;
	trial.request.loi = NAN;
	trial.request.loi_range.period_ns = 0;
	trial.request.ic = false;
	trial.request.link = LINK_NONE;
	trial.request.link_model.bytes_per_s = 0;
	fprintf(stderr, "tieremu: running once with no limits, to measure the footprint\n");
	status = run_job(&trial);
	run_release(&trial);
	if (status && !run_ended_well(&trial, status)) {
		warning("that run ended with status %d, so there is no second one", status);
		return status;
	}
	rewind_input(input);

	flags->limits.footprint.bytes = trial.view.stats.peak_bytes;
	flags->limits.footprint.file_bytes =
		trial.view.stats.peak_with_files_bytes - trial.view.stats.peak_bytes;
	fprintf(stderr, "tieremu: the footprint is %s\n",
		size_text(footprint_of(&run->request.limits, &trial.view.stats)).s);
	if (limits_apply(&flags->limits, &run->tiers, &run->request.limits) ||
	    check_reserve(&run->request.limits))
		return report_error(EXIT_RUN_FAILED);
	return 0;
}

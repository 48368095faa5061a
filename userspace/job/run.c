// SPDX-License-Identifier: MIT
#include "job/run.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "job/attached.h"
#include "job/program.h"
#include "job/recorder.h"

static void take_reading(struct run *run)
{
	struct job_view *view = &run->view;
	struct link_model link;
	struct job_stats stats;
	struct limits now;

	if (job_read_limits(run->request.name, &now) || job_read_stats(run->request.name, &stats)) {
		run->job_lost = true;
		return;
	}
	view->stats = stats;
	view->wall_ns = run->wall_ns;
	paging_read(run->request.name, &run->paging);
	if (run->request.by_waste)
		now.local_bytes = view->limits.local_bytes;
	now.reserve_bytes = view->limits.reserve_bytes;
	if (memcmp(&now, &view->limits, sizeof(now)) != 0 ||
	    (!link_model_read(&link, NULL) && memcmp(&link, &run->link_model, sizeof(link)) != 0))
		run->limits_changed = true;
	view->last_cap_bytes = now.local_bytes;
	if (now.local_bytes > view->highest_cap_bytes)
		view->highest_cap_bytes = now.local_bytes;
}

static void save(struct run *run)
{
	json_object *result OWNED_JSON = run->out ? run_to_json(run) : NULL;

	folder_save(&run->folder, result);
}

bool next_round(struct run *run, struct heat_round *round)
{
	if (run->files.heat_fd < 0 ||
	    read(run->files.heat_fd, round, sizeof(*round)) != sizeof(*round))
		return false;
	for_each_recording(at, run)
		if (at->recorder->see_round)
			at->recorder->see_round(run, at->state, round);
	return true;
}

static void take_rounds_and_notes(struct run *run)
{
	struct heat_round round;
	struct note note;

	while (next_round(run, &round))
		continue;
	while (!run->finished && mailbox_next(&run->reader, &note, false))
		mailbox_done(&run->reader, placement_serve(run, &note));
}

static void add_timeline_row(struct run *run)
{
	const struct job_stats *stats = &run->view.stats;
	const struct paging *paging = &run->paging;
	const struct timeline_row row = {
		.local_bytes = stats->local_bytes,
		.remote_bytes = stats->remote_bytes,
		.remote_accesses = stats->run_ns ? stats->remote_accesses : NO_FIGURE,
		.delay_ns = stats->delay_ns,
		.major_faults = run->jobless ? NO_FIGURE : paging->major_faults,
		.swap_in_bytes = stats->pool_read_bytes,
		.swap_out_bytes = stats->pool_write_bytes,
		.pressure_some_ns = paging->has_pressure ? paging->pressure_some_ns : NO_FIGURE,
		.pressure_full_ns = paging->has_pressure ? paging->pressure_full_ns : NO_FIGURE,
	};

	folder_add_row(&run->folder, run->wall_ns, &row);
}

/* Returns when the first of them is due again. */
static uint64_t read_recorders(struct run *run, bool ends_row)
{
	uint64_t due_ns = WITH_NEXT_ROW;

	for_each_recording(at, run) {
		uint64_t ns =
			at->recorder->read ? at->recorder->read(run, at->state, ends_row) : due_ns;

		due_ns = MIN(due_ns, ns);
	}
	return due_ns;
}

static void follow(struct run *run, struct program *program, uint64_t start)
{
	uint64_t interval = run->request.interval_ns, row_ns = interval, due_ns = start;

	while (!run->finished) {
		/* The program stood still while its sites were looked up. */
		uint64_t origin = start + run->placement.frozen_ns;
		uint64_t deadline = MIN(origin + row_ns, due_ns);
		bool ends_row;

		run->finished = run->request.attaches ? attached_wait(run, start, deadline)
						      : program_wait(program, deadline);
		run->wall_ns = now_ns() - origin;
		run->exit_status = program->exit_status;
		run->high_water_bytes = program->high_water_bytes;
		run->user_ns = program->user_ns;
		run->cpu_ns = program->cpu_ns;
		ends_row = run->finished || run->wall_ns >= row_ns;
		due_ns = read_recorders(run, ends_row);
		/* A profile takes them itself, in the order of their times. */
		if (!run->profile)
			take_rounds_and_notes(run);
		if (!ends_row)
			continue;
		if (!run->jobless)
			take_reading(run);
		if (!run->job_lost)
			add_timeline_row(run);
		row_ns = (run->wall_ns / interval + 1) * interval;
	}
	run->interrupted = program->interrupted;
	run->placement.error = run->reader.mailbox->placement_error;
	run->view.placed |= run->placement.nr_rules || run->reader.mailbox->has_placed;
}

static int begin_job(struct run *run)
{
	struct path cgroup;

	if (helper_begin_job(&run->helper, &run->request, run->folder.link_fds, &run->files))
		return -1;
	run->view.sensor = job_sensor(run->request.name);
	if (run->request.limits.paged && !job_read_cgroup(run->request.name, &cgroup))
		run->pool = pool_settings(cgroup.s);
	link_model_read(&run->link_model, NULL);
	run->view.only_watched = run->request.profiled && !run->request.limits.extra_latency_ns &&
				 run->link_model.bytes_per_s == NO_LIMIT;
	return 0;
}

static void open_recordings(struct run *run)
{
	run->nr_recordings = 0;
	while (run->recorders && run->recorders[run->nr_recordings])
		run->nr_recordings++;
	run->recordings = allocate(run->nr_recordings + 1, sizeof(*run->recordings));
	for (int i = 0; i < run->nr_recordings; i++)
		run->recordings[i] =
			(struct recording){ run->recorders[i],
					    allocate(1, MAX(run->recorders[i]->state_bytes, 1)) };
}

void *recorder_state(const struct run *run, const struct recorder *recorder)
{
	for_each_recording(at, run)
		if (at->recorder == recorder)
			return at->state;
	return NULL;
}

/* Returns how many are ready. */
static int prepare_recorders(struct run *run)
{
	for_each_recording(at, run)
		if (at->recorder->prepare && at->recorder->prepare(run, at->state))
			return at - run->recordings;
	return run->nr_recordings;
}

static int end_job(struct run *run, int nr_prepared)
{
	for (const struct recording *at = run->recordings; at < run->recordings + nr_prepared; at++)
		if (at->recorder->finish)
			at->recorder->finish(run, at->state);
	if (run->files.heat_fd >= 0)
		close(run->files.heat_fd);
	if (!run->jobless)
		return helper_end_job(&run->helper, &run->outcome);
	link_totals_missing(&run->outcome.link, run->why_jobless.s);
	interference_missing(&run->outcome.interference, "it was not asked for");
	return 0;
}

/* Returns the program's status, or that of a failure. */
static int let_run(struct run *run, struct program *program)
{
	int status = program_cancelling_signal();
	uint64_t start = now_ns();

	if (status)
		return 128 + status;
	for_each_recording(at, run)
		if (at->recorder->start)
			at->recorder->start(run, at->state, start);
	status = run->request.attaches ? 0 : program_open_gate(program, run->command[0]);
	if (status)
		return report_error(status);
	follow(run, program, start);
	return run->exit_status;
}

/* The same, and the job has ended in either case. */
static int see_through(struct run *run, struct program *program)
{
	int nr_prepared, status;

	run->request.pid = program->pid ?: run->request.pid;
	run->files = NO_JOB_FILES;
	if (!run->jobless && begin_job(run))
		return report_error(EXIT_RUN_FAILED);
	run->started_at = time(NULL);
	placement_prepare(run, run->reader.mailbox);
	save(run);
	nr_prepared = prepare_recorders(run);
	status = nr_prepared == run->nr_recordings ? let_run(run, program)
						   : report_error(EXIT_RUN_FAILED);
	return end_job(run, nr_prepared) ? report_error(status ?: EXIT_RUN_FAILED) : status;
}

/* A profile goes on with its summary alone where the disk is full. */
static int create_folder(struct run *run)
{
	if (!folder_create(&run->folder, run->out, run->request.link != LINK_NONE))
		return 0;
	if (!run->profile || (errno != ENOSPC && errno != EDQUOT))
		return -1;
	warning("%s", last_error());
	folder_discard(&run->folder);
	run->out = NULL;
	run->request.link = LINK_NONE;
	return folder_create(&run->folder, NULL, false);
}

int run_job(struct run *run)
{
	struct program program = { .small_pages = run->small_pages };
	sighandler_t on_limit;
	int status;

	run->request.limits.keep_huge_pages = !run->small_pages && !run->request.attaches;
	run->request.profiled |= run->policy == POLICY_HOT;
	run->view = (struct job_view){ .limits = run->request.limits,
				       .highest_cap_bytes = run->request.limits.local_bytes,
				       .jobless = run->jobless,
				       .attached = run->request.attaches,
				       .calibrated = run->calibration.usable };
	run->link_model.bytes_per_s = NO_LIMIT;
	open_recordings(run);
	if (mailbox_open(&run->reader, run->wants_objects || run->placement.nr_rules))
		return report_error(EXIT_RUN_FAILED);
	if (run->request.attaches) {
		program_hold_signals(&program);
	} else if (program_fork(&program, run->command, run->reader.variables)) {
		mailbox_close(&run->reader);
		return report_error(EXIT_RUN_FAILED);
	}
	on_limit = signal(SIGXFSZ, SIG_IGN);
	if (create_folder(run))
		status = report_error(EXIT_RUN_FAILED);
	else
		status = see_through(run, &program);
	if (run->finished)
		save(run);
	else
		folder_discard(&run->folder);
	signal(SIGXFSZ, on_limit);
	mailbox_close(&run->reader);
	program_release(&program);
	return status;
}

int run_report(struct run *run, int status)
{
	json_object *result OWNED_JSON = run_to_json(run);

	/* A reader of the summary that has gone must not cost the status. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	folder_save(&run->folder, result);
	print_summary(run, result);
	if (!folder_close(&run->folder, run->outcome.link.tool != LINK_NONE))
		return status;
	if (!run->profile)
		return report_error(status ?: EXIT_RUN_FAILED);
	warning("%s", last_error());
	return status;
}

bool run_ended_well(const struct run *run, int status)
{
	return run->finished && !run->interrupted &&
	       (!status || (status == run->exit_status && idset_has(&run->ok_statuses, status)));
}

void run_release(struct run *run)
{
	for_each_recording(at, run)
		free(at->state);
	free(run->recordings);
}

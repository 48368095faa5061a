// SPDX-License-Identifier: MIT
#include "job/run.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "job/program.h"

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
	if (now.local_bytes > view->highest_cap_bytes)
		view->highest_cap_bytes = now.local_bytes;
}

static void save(struct run *run)
{
	json_object *result = run->out ? run_to_json(run) : NULL;

	folder_save(&run->folder, result);
	json_object_put(result);
}

static void serve_notes(struct run *run)
{
	struct note note;

	while (!run->finished && mailbox_next(&run->reader, &note, false))
		mailbox_done(&run->reader, placement_serve(run, &note));
}

static void follow(struct run *run, struct program *program, uint64_t start)
{
	uint64_t interval = run->request.interval_ns, row_ns = interval;
	uint64_t poll_ns = run->profile ? start : UINT64_MAX;

	while (!run->finished) {
		uint64_t lbench_bytes;
		bool ends_row;

		run->finished = program_wait(program, MIN(start + row_ns, poll_ns));
		run->wall_ns = now_ns() - start;
		lbench_bytes = neighbour_bytes(&run->neighbour);
		run->exit_status = program->exit_status;
		run->high_water_bytes = program->high_water_bytes;
		run->user_ns = program->user_ns;
		run->cpu_ns = program->cpu_ns;
		ends_row = run->finished || run->wall_ns >= row_ns;
		if (run->profile)
			poll_ns = profile_poll(run->profile, run, ends_row);
		else
			serve_notes(run);
		if (!ends_row)
			continue;
		if (!run->jobless)
			take_reading(run);
		if (!run->job_lost) {
			folder_add_row(&run->folder, run->wall_ns, &run->view.stats,
				       run->jobless ? NULL : &run->paging);
			neighbour_add_rows(run, lbench_bytes);
		}
		row_ns = (run->wall_ns / interval + 1) * interval;
	}
	run->interrupted = program->interrupted;
	run->placement.error = run->reader.mailbox->placement_error;
	run->view.placed |= run->placement.nr_rules || run->reader.mailbox->has_placed;
}

static int begin_job(struct run *run, struct job_files *files)
{
	struct path cgroup;

	if (helper_begin_job(&run->helper, &run->request, run->folder.link_fds, files))
		return -1;
	run->view.sensor = job_sensor(run->request.name);
	if (run->request.limits.paged && !job_read_cgroup(run->request.name, &cgroup))
		run->pool = pool_settings(cgroup.s);
	link_model_read(&run->link_model, NULL);
	run->view.only_watched = run->request.profiled && !run->request.limits.extra_latency_ns &&
				 run->link_model.bytes_per_s == NO_LIMIT;
	if (!neighbour_begin(run, files->meter_fd))
		return 0;
	close(files->heat_fd);
	helper_end_job(&run->helper, &run->outcome);
	return -1;
}

static int end_job(struct run *run)
{
	neighbour_end(&run->neighbour);
	if (run->profile)
		profile_end(run->profile, run);
	if (!run->jobless)
		return helper_end_job(&run->helper, &run->outcome);
	link_totals_missing(&run->outcome.link, run->why_jobless.s);
	interference_missing(&run->outcome.interference, "it was not asked for");
	return 0;
}

/* Returns the program's status, or that of a failure; the job has ended in either case. */
static int see_through(struct run *run, struct program *program)
{
	struct job_files files = NO_JOB_FILES;
	uint64_t start;
	int status;

	run->request.pid = program->pid;
	if (!run->jobless && begin_job(run, &files))
		return report_error(EXIT_RUN_FAILED);
	run->started_at = time(NULL);
	placement_prepare(run, run->reader.mailbox);
	save(run);
	if (run->profile)
		profile_begin(run->profile, run, &run->folder, files.heat_fd);

	status = program_cancelling_signal();
	start = now_ns();
	neighbour_start(&run->neighbour, start);
	if (status) {
		status += 128;
	} else if ((status = program_open_gate(program, run->command[0]))) {
		report_error(status);
	} else {
		follow(run, program, start);
		status = run->exit_status;
	}
	return end_job(run) ? report_error(status ?: EXIT_RUN_FAILED) : status;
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
	bool wants_objects =
		run->placement.nr_rules || (run->profile && profile_wants_objects(run->profile));
	struct program program = { .small_pages = run->small_pages };
	sighandler_t on_limit;
	int status;

	run->request.limits.keep_huge_pages = !run->small_pages;
	run->view = (struct job_view){ .limits = run->request.limits,
				       .highest_cap_bytes = run->request.limits.local_bytes,
				       .jobless = run->jobless,
				       .calibrated = run->calibration.usable };
	run->link_model.bytes_per_s = NO_LIMIT;
	if (mailbox_open(&run->reader, wants_objects))
		return report_error(EXIT_RUN_FAILED);
	if (program_fork(&program, run->command, run->reader.variables)) {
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
	json_object *result = run_to_json(run);

	/* A reader of the summary that has gone must not cost the status. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	folder_save(&run->folder, result);
	print_summary(run, result);
	json_object_put(result);
	if (!folder_close(&run->folder, run->outcome.link.tool != LINK_NONE))
		return status;
	if (!run->profile)
		return report_error(status ?: EXIT_RUN_FAILED);
	warning("%s", last_error());
	return status;
}

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <grp.h>
#include <math.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/options.h"
#include "base/tiers.h"
#include "cli/verbs.h"
#include "job/program.h"
#include "link/link.h"
#include "machine/process.h"
#include "result/folder.h"

struct recording {
	const char *out;
	uint64_t duration_ns;
	bool json;
	/* NULL if there is none. */
	char **command;
	struct link_request request;

	/* Who called sudo, or 0. They own the files and run the command. */
	uid_t uid;
	gid_t gid;
	struct folder folder;
	/* Blocked throughout, and taken with sigtimedwait(). */
	sigset_t signals;
	sigset_t first_mask;
	pid_t child;
	int exit_status;
};

static int parse_arguments(struct recording *rec, int argc, char **argv)
{
	int tool = LINK_AUTO, first;
	const struct flag flags[] = {
		FLAG("out", "DIR", flag_text, &rec->out,
		     "the folder for link.csv, link.log and link.json"),
		FLAG("link", "auto|perf|pcm|pcm-numa", flag_choice, &tool,
		     "the collector; auto takes the first of these that counts"),
		FLAG("interval", "TIME", flag_time, &rec->request.interval_ns,
		     "between samples, from 20ms to 60s (default 1s)"),
		FLAG("duration", "TIME", flag_time, &rec->duration_ns,
		     "stop after this long (default 0, no limit)"),
		FLAG("json", NULL, flag_switch, &rec->json, "print link.json instead of a summary"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu link record", "--out DIR [FLAGS] [-- CMD...]",
		"Records the whole machine's traffic between sockets, until the duration ends,\n"
		"CMD exits, or Ctrl-C. Reading the counters usually takes root.",
		flags, OPERANDS_COMMAND
	};

	rec->request.interval_ns = NS_PER_S;
	first = parse_flags(&usage, argc, argv);
	if (first < 0)
		return -1;
	if (!rec->out)
		return fail("there is no folder to record into; give --out DIR");
	if (rec->request.interval_ns < LINK_INTERVAL_MIN_NS ||
	    rec->request.interval_ns > LINK_INTERVAL_MAX_NS)
		return fail("--interval: %s is out of range; give one from 20ms to 60s",
			    time_text(rec->request.interval_ns).s);
	rec->request.tool = tool;
	rec->command = first < argc ? argv + first : NULL;
	return 0;
}

static int near_cpu(void)
{
	struct tiers tiers;

	return tiers_read(&tiers) ? 0 : idset_next(&tiers.local_cpus, -1);
}

static int find_sudo_caller(struct recording *rec)
{
	const struct passwd *user = sudo_caller() ? getpwuid(sudo_caller()) : NULL;

	if (!sudo_caller())
		return 0;
	if (!user || initgroups(user->pw_name, user->pw_gid))
		return fail("cannot act as user %s, who called sudo; unset SUDO_UID to act as root",
			    getenv("SUDO_UID"));
	rec->uid = user->pw_uid;
	rec->gid = user->pw_gid;
	return 0;
}

/* Root stays in the saved IDs, which exec drops. To go on as the wrong user is never safe. */
static void act_as_caller(const struct recording *rec)
{
	if (rec->uid && (setresgid(rec->gid, rec->gid, 0) || setresuid(rec->uid, rec->uid, 0)))
		abort();
}

static void act_as_root(const struct recording *rec)
{
	if (rec->uid && (setresuid(0, 0, 0) || setresgid(0, 0, 0)))
		abort();
}

/* Removes what this call made, and nothing else. */
static int abandon(struct recording *rec, int status)
{
	folder_discard(&rec->folder);
	return report_error(status);
}

static void block_signals(struct recording *rec)
{
	struct sigaction hangup;

	sigemptyset(&rec->signals);
	sigaddset(&rec->signals, SIGINT);
	sigaddset(&rec->signals, SIGTERM);
	sigaddset(&rec->signals, SIGCHLD);
	/* Under nohup, a hang-up is not a request to stop. */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&rec->signals, SIGHUP);
	/* If it came in ignored, exit statuses would be lost. */
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &rec->signals, &rec->first_mask);
}

/* Returns 0 or an error number. */
static int start_command(struct recording *rec)
{
	posix_spawnattr_t attributes;
	int error;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &rec->first_mask);
	error = posix_spawnp(&rec->child, rec->command[0], NULL, &attributes, rec->command,
			     environ);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static bool reap_command(struct recording *rec)
{
	int status;

	if (!rec->child || waitpid(rec->child, &status, WNOHANG) <= 0)
		return false;
	rec->child = 0;
	rec->exit_status = exit_status_of(status);
	return true;
}

/* Returns at @deadline_ns, when the command exits, or on a signal, which the command also gets. */
static void await_event(struct recording *rec, uint64_t deadline_ns)
{
	for (uint64_t now = now_ns(); now < deadline_ns && !reap_command(rec); now = now_ns()) {
		struct timespec left = { .tv_sec = (deadline_ns - now) / NS_PER_S,
					 .tv_nsec = (deadline_ns - now) % NS_PER_S };
		siginfo_t info;
		int number = sigtimedwait(&rec->signals, &info, &left);

		if (number < 0 || number == SIGCHLD)
			continue;
		/* The terminal has sent Ctrl-C to the command already. */
		if (rec->child && !(number == SIGINT && info.si_code == SI_KERNEL))
			kill(rec->child, number);
		return;
	}
}

static uint64_t deadline_of(const struct recording *rec, uint64_t started_ns)
{
	/* A little late, or a sample that is due at the very end would be lost. */
	uint64_t grace_ns = rec->request.interval_ns / 10;

	return rec->duration_ns ? started_ns + rec->duration_ns + grace_ns : UINT64_MAX;
}

static void print_bytes(FILE *stream, const char *label, double bytes, double seconds)
{
	if (!isnan(bytes))
		fprintf(stream, "  %-16s %s (%s)\n", label, size_text(bytes).s,
			rate_text(bytes / seconds).s);
}

static void print_summary(const struct recording *rec, const struct link_totals *totals)
{
	/* Standard output belongs to the command, if there is one. */
	FILE *stream = rec->command ? stderr : stdout;

	fprintf(stream, "%s by %s over %s, in %s:\n", totals->estimated ? "Estimated" : "Counted",
		link_tool_name(totals->tool), time_text(totals->covered_s * NS_PER_S).s, rec->out);
	print_bytes(stream, "in", totals->in_bytes, totals->covered_s);
	print_bytes(stream, "out", totals->out_bytes, totals->covered_s);
	if (!isnan(totals->local_accesses))
		fprintf(stream, "  local accesses   %.0f\n  remote accesses  %.0f\n",
			totals->local_accesses, totals->remote_accesses);
	fprintf(stream, "%s\n", totals->reason);
}

static json_object *result_of(const struct recording *rec, const struct link_totals *totals,
			      double wall_s)
{
	json_object *result = json_object_new_object();

	json_put_u64(result, "schema", 1);
	json_put_double(result, "interval_s", (double)rec->request.interval_ns / NS_PER_S);
	json_put_double(result, "wall_s", wall_s);
	link_totals_to_json(totals, result);
	return result;
}

/* Fails if the result could not be saved. */
static int report(const struct recording *rec, const struct link_totals *totals, uint64_t wall_ns)
{
	json_object *result OWNED_JSON = result_of(rec, totals, (double)wall_ns / NS_PER_S);
	int saved = json_save_result(result, path("%s/link.json", rec->out).s);

	if (rec->json)
		json_print(result);
	else if (!isnan(totals->covered_s))
		print_summary(rec, totals);
	fflush(stdout);
	return saved;
}

/* There is no collector, and no command to run without one. */
static int refuse_recording(struct recording *rec, const struct link_totals *totals)
{
	json_object *result OWNED_JSON = result_of(rec, totals, NAN);

	if (rec->json)
		json_print(result);
	return abandon(rec, EXIT_FAILURE);
}

/* Returns 0, or the error number with which the command failed to start. */
static int run_beside(struct recording *rec, struct link_capture *capture,
		      struct link_totals *totals, uint64_t *wall_ns)
{
	uint64_t started_ns = now_ns();
	int error = rec->command ? start_command(rec) : 0;

	/* If this process is killed, the kernel tells a root collector only on root's behalf. */
	act_as_root(rec);
	if (!error)
		await_event(rec, deadline_of(rec, started_ns));
	*wall_ns = now_ns() - started_ns;
	if (capture)
		link_stop(capture, totals);
	act_as_caller(rec);
	return error;
}

static int record(struct recording *rec)
{
	struct link_capture *capture;
	struct link_totals totals;
	uint64_t wall_ns;
	int error, status = 0;

	act_as_root(rec);
	capture = link_start(&rec->request);
	act_as_caller(rec);
	if (!capture) {
		link_totals_missing(&totals, last_error());
		if (!rec->command || link_stop_is_pending())
			return refuse_recording(rec, &totals);
		warning("%s", totals.reason);
		folder_discard_link_rows(&rec->folder);
	}

	error = run_beside(rec, capture, &totals, &wall_ns);
	if (error) {
		record_error("cannot run '%s': %s; check its name and mode", rec->command[0],
			     strerror(error));
		return abandon(rec, error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
	}

	if (report(rec, &totals, wall_ns)) {
		status = report_error(EXIT_FAILURE);
	} else if (totals.partial) {
		warning("the figures cover only part of the run");
	} else if (capture && isnan(totals.covered_s)) {
		record_error("no link figures: %s", totals.reason);
		status = report_error(rec->command ? 0 : EXIT_FAILURE);
	}
	while (rec->child)
		await_event(rec, UINT64_MAX);
	return rec->exit_status ?: status;
}

int cmd_link_record(int argc, char **argv)
{
	struct recording rec = { 0 };

	if (parse_arguments(&rec, argc, argv))
		return report_error(EXIT_USAGE);
	if (find_sudo_caller(&rec))
		return report_error(EXIT_FAILURE);
	rec.request.near_cpu = near_cpu();
	block_signals(&rec);
	act_as_caller(&rec);
	if (result_check_folder(rec.out))
		return report_error(EXIT_FAILURE);
	if (folder_create_for_link(&rec.folder, rec.out))
		return abandon(&rec, EXIT_FAILURE);
	rec.request.data_fd = rec.folder.link_fds[0];
	rec.request.log_fd = rec.folder.link_fds[1];
	return record(&rec);
}

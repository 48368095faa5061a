// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "helper/channel.h"
#include "helper/server.h"
#include "machine/attach.h"
#include "machine/cgroup.h"
#include "machine/journal.h"
#include "machine/lease.h"
#include "machine/nest.h"
#include "machine/prefetchers.h"
#include "machine/process.h"
#include "machine/rights.h"
#include "machine/waste.h"
#include "mapped/inherited.h"
#include "mapped/mover.h"

#define ROOT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct held {
	const struct step_policy *policy;
	struct job_request request;
	struct lease lease;
	/* The injectors are a job too, or the modelled link would not see them. */
	struct lease injector_lease;
	struct injectors injectors;
	struct link_capture *capture;
	pid_t mover;
	struct waste waste;
	char oom_score[16];
	struct job_files files;
	struct reply reply;
};

const char *request_node_wide_part(const struct job_request *request)
{
	if (request->limits.paged)
		return "paged mode";
	if (request->limits.kernel_tiering)
		return "--policy kernel";
	if (request->by_waste)
		return "--cap-by waste";
	if (!isnan(request->loi))
		return "--loi or --ic";
	if (request->link_model.bytes_per_s)
		return "a modelled link";
	if (request->limits.fine_delay)
		return FINE_DELAY_PART;
	return request->prefetchers_off ? "turning prefetchers off" : NULL;
}

static uid_t user_of(const struct held *job)
{
	return job->policy ? job->policy->user : sudo_caller();
}

static int check_rights(const struct held *job, const int fds[CHANNEL_FDS])
{
	const char *part = request_node_wide_part(&job->request);

	if (job->policy && job->request.attaches)
		return fail(
			"nothing can be attached within a Slurm step; start the program under tieremu");
	if (job->policy)
		return policy_check_request(job->policy, &job->request, fds);
	return part ? need_node_wide(part) : 0;
}

/* The request is a user's word, and this process is root. */
static int check_request(struct job_request *request, pid_t caller)
{
	struct task task;

	request->name[JOB_NAME_MAX] = '\0';
	request->cgroup.s[sizeof(request->cgroup.s) - 1] = '\0';
	if (request->attaches && (request->limits.paged || request->limits.kernel_tiering ||
				  request->by_waste || !isnan(request->loi)))
		return fail("the helper is of another version; install one tieremu");
	if (!request->attaches &&
	    (request->pid <= 0 || task_of_pid(request->pid, &task) || task.parent != caller))
		return fail("the program was stopped before it could start");
	if ((unsigned int)request->link > LINK_NONE ||
	    (unsigned int)request->sensor > SENSOR_PAGETABLE ||
	    request->interval_ns < LINK_INTERVAL_MIN_NS ||
	    request->interval_ns > LINK_INTERVAL_MAX_NS)
		return fail("the helper is of another version; install one tieremu");
	return 0;
}

static void start_capture(struct held *job, const int fds[CHANNEL_FDS])
{
	const struct link_request request = {
		.tool = job->request.link,
		.interval_ns = job->request.interval_ns,
		.near_cpu = idset_next(&job->request.cpus, -1),
		.data_fd = fds[0],
		.log_fd = fds[1],
	};

	if (request.tool == LINK_NONE)
		record_error("it was not asked for");
	else if (job->policy || !need_node_wide(CAPTURE_PART))
		job->capture = link_start(&request);
	if (!job->capture)
		link_totals_missing(&job->reply.outcome.link, last_error());
}

/* On every local CPU that the user has, since lbench calibrates on all, and then pins itself. */
static int begin_injector_lease(struct held *job)
{
	struct lease *lease = &job->injector_lease;
	struct limits limits = NO_LIMITS;
	struct idset allowed;
	struct tiers tiers;

	if (tiers_read(&tiers) || cgroup_allowed(job->lease.anchor.s, "cpus", &allowed))
		return -1;
	*lease = (struct lease){ .cpus = idset_and(&tiers.local_cpus, &allowed),
				 .origin = job->lease.origin,
				 .in_step = job->lease.in_step,
				 .sensor = job->request.sensor,
				 .for_run = true,
				 .run = job->lease.run,
				 .owner = job->lease.owner };
	snprintf(lease->name, sizeof(lease->name), "injectors-%d", getpid());
	limits.read_percent = LBENCH_READ_PERCENT;
	return lease_begin(lease, &limits);
}

static int set_oom_score(pid_t pid, void *score)
{
	write_text(path("/proc/%d/oom_score_adj", pid).s, "%s", (const char *)score);
	return 0;
}

static int check_program(const struct held *job)
{
	pid_t pid = job->request.pid;
	struct path origin;

	if (job->policy && policy_check_process(job->policy, pid))
		return -1;
	if (user_of(job) && !process_is_of(pid, user_of(job)))
		return fail("process %d is not yours; start tieremu as yourself", pid);
	if (nest_origin(pid, &origin) || strcmp(origin.s, job->lease.origin.s) != 0)
		return fail("the program changed its cgroup before it could start; run it again");
	return 0;
}

/* A paged job's cpuset has it meet a full local tier first, and the kernel might kill another. */
static int enter_job(struct held *job)
{
	struct path score = path("/proc/%d/oom_score_adj", job->request.pid);

	/* As late as can be: the wait for the lock is time enough for a pid to be used again. */
	if (check_program(job))
		return -1;
	if (job->lease.paged && (read_text(score.s, job->oom_score, sizeof(job->oom_score)) ||
				 write_text(score.s, "1000")))
		return -1;
	return cgroup_enter(job->lease.cgroup.s, job->request.pid);
}

static int prepare_profile(struct held *job)
{
	const struct job_request *request = &job->request;

	if (request->prefetchers_off && prefetchers_off(&request->cpus, request->name))
		return -1;
	job->files.heat_fd =
		request->profiled ? job_open_heat(job->lease.cgroup.s, user_of(job)) : -1;
	return request->profiled && job->files.heat_fd < 0 ? -1 : 0;
}

/* The record begins once the pages are in place, and so does the latency. */
static int attach(struct held *job)
{
	const struct job_request *request = &job->request;
	struct limits undelayed = request->limits;
	struct lease *lease = &job->lease;
	struct shrinkage shrinkage;
	int result;

	undelayed.extra_latency_ns = 0;
	result = state_lock() ?: attach_begin(lease, request->pid, request->cgroup.s, &undelayed);
	state_unlock();
	if (result)
		return -1;
	if (inherited_shrink(lease, &shrinkage) || job_reset_peaks(lease->name) ||
	    job_set_latency(lease->name, request->limits.extra_latency_ns) || prepare_profile(job))
		return attach_abort(lease);
	return 0;
}

static int begin_leases(struct held *job, pid_t caller)
{
	const struct job_request *request = &job->request;
	struct lease *lease = &job->lease;
	int result;

	*lease = (struct lease){ .cpus = request->cpus,
				 .sensor = request->sensor,
				 .link = request->link_model,
				 .by_waste = request->by_waste,
				 .pool_bytes = request->pool_bytes,
				 .in_step = job->policy,
				 .for_run = true,
				 .run = caller,
				 .owner = user_of(job) };
	memcpy(lease->name, request->name, sizeof(lease->name));
	if (request->attaches)
		return attach(job);
	if (nest_origin(request->pid, &lease->origin) || check_program(job))
		return -1;
	result = state_lock();
	if (!result && job->policy)
		result = policy_check_server(job->policy) ?: policy_check_room(job->policy);
	result = result ?: lease_begin(lease, &request->limits);
	if (!result && (enter_job(job) || prepare_profile(job) ||
			(!isnan(request->loi) && begin_injector_lease(job))))
		result = lease_abort(lease);
	state_unlock();
	return result;
}

static int end_leases(const struct held *job, bool kill)
{
	int result;

	/* A process that hangs in a file system must not keep the lock from other users' steps. */
	if (job->policy) {
		cgroup_kill(job->lease.cgroup.s);
		if (!isnan(job->request.loi))
			cgroup_kill(job->injector_lease.cgroup.s);
	}
	/* Nor may the program run on while its files come home. */
	if (kill && !job->policy && !job->lease.attached)
		write_text(cgroup_file(job->lease.cgroup.s, "cgroup.kill").s, "1");
	mover_stop(job->mover);
	result = state_lock();
	if (!result && !isnan(job->request.loi))
		result = lease_end(&job->injector_lease, true);
	result = result ?: lease_end(&job->lease, kill);
	state_unlock();
	return result;
}

static int begin_job(struct held *job, pid_t caller, const int fds[CHANNEL_FDS])
{
	struct line cause;

	if (check_request(&job->request, caller) || check_rights(job, fds) ||
	    begin_leases(job, caller))
		return -1;
	waste_read(&job->waste);
	job->mover = mover_start(&job->lease);
	/* Before the capture: lbench may need the link's counters to calibrate. */
	if (job->mover < 0 ||
	    (!isnan(job->request.loi) &&
	     injectors_start(&job->injectors, &job->request, job->injector_lease.cgroup.s,
			     &job->files.meter_fd))) {
		cause = printable(last_error());
		end_leases(job, true);
		return fail("%s", cause.s);
	}
	start_capture(job, fds);
	return 0;
}

/* A run that was killed takes its program with it: nobody is left to record or stop that. */
static int end_job(struct held *job, bool orderly)
{
	struct job_outcome *outcome = &job->reply.outcome;
	struct waste waste;

	if (job->capture)
		link_stop(job->capture, &outcome->link);
	if (isnan(job->request.loi))
		interference_missing(&outcome->interference, "it was not asked for");
	else
		injectors_stop(&job->injectors, &outcome->interference);
	if (!waste_read(&waste))
		outcome->waste_oom_bytes = waste.oom_bytes - job->waste.oom_bytes;
	if (job->lease.paged)
		cgroup_for_each_pid(job->lease.cgroup.s, set_oom_score, job->oom_score);
	outcome->survivors = job->lease.attached ? 0 : cgroup_count_pids(job->lease.cgroup.s);
	return end_leases(job, !orderly || job->policy);
}

/*
 * The files go with the answer, and are not kept: the heat file pins the module. They travel as a
 * pair, so one stands in for the other if that is missing.
 */
static void answer(int socket, struct held *job, int result)
{
	int heat = job->files.heat_fd, meter = job->files.meter_fd;
	const int fds[CHANNEL_FDS] = { heat < 0 ? meter : heat, meter < 0 ? heat : meter };
	struct reply *reply = &job->reply;

	snprintf(reply->error, sizeof(reply->error), "%s", result ? last_error() : "");
	channel_send(socket, reply, sizeof(*reply), result || fds[0] < 0 ? NULL : fds);
	close(heat);
	close(meter);
	job->files = NO_JOB_FILES;
}

static int freeze(const struct lease *lease, bool frozen)
{
	if (lease->attached)
		return fail("what was attached is never frozen");
	return write_text(cgroup_file(lease->cgroup.s, "cgroup.freeze").s, "%d", frozen);
}

/* Returns whether the run ended its job itself. */
static bool serve_words(int socket, struct held *job)
{
	char word;

	while (!channel_receive(socket, &word, 1, NULL)) {
		if (word == WORD_RELEASE)
			answer(socket, job, job_release_reserve(job->lease.name));
		else if (word == WORD_FREEZE || word == WORD_THAW)
			answer(socket, job, freeze(&job->lease, word == WORD_FREEZE));
		else
			return true;
	}
	return false;
}

static void close_all_but(int socket)
{
	close_range(STDERR_FILENO + 1, socket - 1, 0);
	close_range(socket + 1, ~0U, 0);
}

/* Out of reach of the terminal's signals, and holding no pipe of the user's open. */
static void detach(int socket)
{
	int null = open("/dev/null", O_RDWR);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close_all_but(socket);
}

void helper_serve(int socket, pid_t caller, const struct step_policy *policy)
{
	struct held job = { .policy = policy, .files = NO_JOB_FILES };
	struct path home = { "" };
	int fds[CHANNEL_FDS];

	read_as_self();
	/* Unless sudoers has a secure_path, it is the user's, and would choose what root runs. */
	if (sudo_caller())
		setenv("PATH", ROOT_PATH, 1);
	detach(socket);
	nest_origin(getpid(), &home);
	while (!channel_receive(socket, &job.request, sizeof(job.request), fds)) {
		int result;

		/* In the user's cgroup it could be killed with the job, or frozen with the lock. */
		cgroup_enter("", getpid());
		result = begin_job(&job, caller, fds);
		answer(socket, &job, result);
		if (result)
			break;
		answer(socket, &job, end_job(&job, serve_words(socket, &job)));
		/* An idle one counts against the user's pids.max again. */
		if (nest_enter(home.s, getpid()))
			break;
		/* The run's files, and the hold on a lease that could not be ended. */
		close_all_but(socket);
		job = (struct held){ .policy = policy, .files = NO_JOB_FILES };
	}
}

int helper_main(int argc, char **argv)
{
	struct ucred peer;
	int socket;
	pid_t pid;

	if (argc != 2 || !sudo_caller())
		return give_up(EXIT_USAGE,
			       "'" HELPER_VERB "' is for 'tieremu run' to start; use that");
	socket = channel_connect(argv[1]);
	if (socket < 0)
		return report_error(EXIT_FAILURE);
	if (channel_peer(socket, &peer) || peer.uid != sudo_caller())
		return give_up(EXIT_FAILURE, "that socket is another user's");
	/* sudo may close its terminal before the child has left it. */
	signal(SIGHUP, SIG_IGN);
	pid = fork();
	if (!pid) {
		setsid();
		signal(SIGHUP, SIG_DFL);
		helper_serve(socket, peer.pid, NULL);
	}
	return pid < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

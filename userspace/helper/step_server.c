// SPDX-License-Identifier: MIT
#include "helper/step_server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "helper/channel.h"
#include "helper/step_relay.h"
#include "machine/cgroup.h"
#include "machine/journal.h"
#include "machine/lease.h"
#include "mapped/mover.h"

/* Slurm drains a node whose step will not end, and it cannot end one that waits here. */
#define LOCK_TIMEOUT_S 20
/* For a helper to end its run when the step ends. Slurm goes on before that. */
#define HELPER_TIMEOUT_NS (150 * NS_PER_S)
/* Beyond one for each CPU: those of runs that have just ended. */
#define SPARE_HELPERS 8

struct client {
	pid_t helper;
	int socket;
};

struct steward {
	const struct step_terms *terms;
	struct lease lease;
	int listener;
	/* Readable when a helper has ended, or the steward should. */
	int signals;
	/* Readable when the relay has died, and then -1. */
	int relay;
	struct client *clients;
	int nr_clients;
	int max_clients;
	bool job_lifted;
	/* For the step's own job, or 0. */
	pid_t mover;
};

static void stop_mover(struct steward *steward)
{
	mover_stop(steward->mover);
	steward->mover = 0;
}

/* Not after `down --force`, which has ended the lease. */
static int lift_job(struct steward *steward, bool lift)
{
	const struct lease *lease = &steward->lease;
	int result;

	if (lift == steward->job_lifted)
		return 0;
	stop_mover(steward);
	result = state_lock();
	if (!result && !lease_is_held(lease))
		result = fail("tieremu was taken down on this node; tell your admin");
	if (!result)
		result = lift ? job_stop(lease->name)
			      : job_start(lease->name, lease->cgroup.s, &steward->terms->limits,
					  lease->sensor);
	if (result && !lift)
		job_stop(lease->name);
	else if (!result)
		steward->job_lifted = lift;
	state_unlock();
	if (!steward->job_lifted)
		steward->mover = mover_start(lease);
	return result;
}

/* Anyone can connect. Returns the pid of a helper for @socket, or fails. */
static pid_t start_helper(struct steward *steward, int socket, const struct greeting *greeting)
{
	const struct step_terms *terms = steward->terms;
	struct ucred peer;
	pid_t pid;

	if (channel_peer(socket, &peer) || peer.uid != terms->user)
		return fail("the step %s is another user's; start tieremu as its own, without sudo",
			    terms->name);
	if (terms_check_process(terms, peer.pid))
		return -1;
	if (steward->relay < 0)
		return fail("this step is being killed; submit again");
	if (steward->nr_clients == steward->max_clients)
		return fail("this step has %d runs at once already; wait for one to end",
			    steward->nr_clients);
	if (lift_job(steward, true))
		return -1;
	pid = fork();
	if (!pid) {
		channel_send(socket, greeting, sizeof(*greeting), NULL);
		helper_serve(socket, peer.pid, terms);
		_exit(0);
	}
	return pid < 0 ? fail("cannot start a helper: %m; try again") : pid;
}

static void take_client(struct steward *steward)
{
	int socket = accept4(steward->listener, NULL, NULL, SOCK_CLOEXEC);
	struct greeting greeting = { 0 };
	pid_t helper;

	if (socket < 0)
		return;
	greeting.terms = *steward->terms;
	helper = start_helper(steward, socket, &greeting);
	if (helper > 0) {
		steward->clients[steward->nr_clients++] = (struct client){ helper, socket };
		return;
	}
	memset(&greeting, 0, sizeof(greeting));
	snprintf(greeting.error, sizeof(greeting.error), "%s", last_error());
	channel_send(socket, &greeting, sizeof(greeting), NULL);
	close(socket);
}

static void end_abandoned(void)
{
	if (!state_lock())
		lease_end_abandoned();
	state_unlock();
}

static void reap_helpers(struct steward *steward)
{
	int before = steward->nr_clients;

	for (int i = steward->nr_clients - 1; i >= 0; i--) {
		if (waitpid(steward->clients[i].helper, NULL, WNOHANG) <= 0)
			continue;
		close(steward->clients[i].socket);
		steward->clients[i] = steward->clients[--steward->nr_clients];
	}
	if (before && !steward->nr_clients)
		end_abandoned();
}

/* A helper takes a socket that is shut for a run that has died, and kills its program. */
static void dismiss_clients(const struct steward *steward)
{
	for (int i = 0; i < steward->nr_clients; i++)
		shutdown(steward->clients[i].socket, SHUT_RDWR);
}

/* Slurm's SIGKILL, which the relay could not pass on. */
static void mourn_relay(struct steward *steward)
{
	close(steward->relay);
	steward->relay = -1;
	relay_kill_hidden(steward->terms->cgroup.s);
	dismiss_clients(steward);
}

static void serve(struct steward *steward)
{
	struct pollfd events[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				   { .fd = steward->signals, .events = POLLIN },
				   { .fd = steward->listener, .events = POLLIN },
				   { .fd = steward->relay, .events = POLLIN } };
	struct signalfd_siginfo signal = { .ssi_signo = SIGCHLD };

	while (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) > 0 && !events[0].revents) {
		if (read(steward->signals, &signal, sizeof(signal)) > 0 &&
		    signal.ssi_signo != SIGCHLD)
			return;
		if (events[3].revents) {
			mourn_relay(steward);
			events[3].fd = -1;
		}
		reap_helpers(steward);
		if (events[2].revents)
			take_client(steward);
		if (!steward->nr_clients)
			lift_job(steward, false);
	}
}

static void finish(struct steward *steward)
{
	uint64_t deadline = now_ns() + HELPER_TIMEOUT_NS;

	close(steward->listener);
	dismiss_clients(steward);
	for (; steward->nr_clients && now_ns() < deadline; reap_helpers(steward))
		sleep_ns(10 * NS_PER_MS);
	for (int i = 0; i < steward->nr_clients; i++)
		kill(steward->clients[i].helper, SIGKILL);
	for (deadline += NS_PER_S; steward->nr_clients && now_ns() < deadline;
	     reap_helpers(steward))
		sleep_ns(10 * NS_PER_MS);
	stop_mover(steward);
	if (!state_lock() && lease_is_held(&steward->lease))
		lease_end(&steward->lease, false);
	state_unlock();
	end_abandoned();
	shutdown(STDIN_FILENO, SHUT_RDWR);
}

static void run_in_background(struct steward *steward)
{
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	close(null);
	steward->max_clients = idset_count(&steward->terms->cpus) + SPARE_HELPERS;
	steward->clients = allocate(steward->max_clients, sizeof(*steward->clients));
	steward->mover = mover_start(&steward->lease);
	serve(steward);
	finish(steward);
	_exit(0);
}

static void interrupt(int signal)
{
	(void)signal;
}

static int lock_in_time(void)
{
	int result;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	alarm(LOCK_TIMEOUT_S);
	result = state_lock();
	if (result && errno == EINTR)
		record_error("another tieremu has been changing this node for %d s; submit again",
			     LOCK_TIMEOUT_S);
	alarm(0);
	return result;
}

static int open_ears(struct steward *steward)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	steward->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (steward->signals < 0)
		return fail("cannot watch for signals: %m; submit again");
	steward->listener = channel_listen_at(lease_socket(steward->lease.name).s);
	return steward->listener < 0 ? -1 : 0;
}

int steward_start(const struct step_terms *terms)
{
	struct steward steward = {
		.terms = terms,
		.lease = { .cgroup = terms->cgroup, .sensor = SENSOR_AUTO, .for_run = true }
	};
	pid_t pid;

	memcpy(steward.lease.name, terms->name, sizeof(terms->name));
	cgroup_remove_briefly();
	steward.relay = relay_start(terms->cgroup.s);
	if (steward.relay < 0)
		return -1;
	/* Slurm kills what is in the step's cgroups, and could not remove them with this inside. */
	if (cgroup_enter("", getpid()) || lock_in_time() || terms_check_room(terms) ||
	    lease_begin(&steward.lease, &terms->limits))
		return -1;
	if (open_ears(&steward))
		return lease_abort(&steward.lease);
	pid = fork();
	if (!pid) {
		state_unlock();
		run_in_background(&steward);
	}
	if (pid > 0)
		return 0;
	record_error("cannot start the step's steward: %m; submit again");
	return lease_abort(&steward.lease);
}

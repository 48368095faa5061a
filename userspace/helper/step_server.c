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
#include "helper/server.h"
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

struct step_server {
	const struct step_policy *policy;
	struct lease lease;
	int listener;
	/* Readable when a helper has ended, or the server should. */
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

static void stop_mover(struct step_server *server)
{
	mover_stop(server->mover);
	server->mover = 0;
}

/* Not after `down --force`, which has ended the lease. */
static int lift_job(struct step_server *server, bool lift)
{
	struct lease *lease = &server->lease;
	int result;

	if (lift == server->job_lifted)
		return 0;
	stop_mover(server);
	result = state_lock();
	if (!result && !lease_is_held(lease))
		result = fail("tieremu was taken down on this node; tell your admin");
	if (!result)
		result = lift ? job_stop(lease->name)
			      : job_start(lease->name, lease->cgroup.s, &server->policy->limits,
					  lease->sensor);
	if (result && !lift)
		job_stop(lease->name);
	else if (!result)
		server->job_lifted = lift;
	lease->identity = job_identity(lease->name);
	state_unlock();
	if (!server->job_lifted)
		server->mover = mover_start(lease);
	return result;
}

/* Anyone can connect. Returns the pid of a helper for @socket, or fails. */
static pid_t start_helper(struct step_server *server, int socket, const struct greeting *greeting)
{
	const struct step_policy *policy = server->policy;
	struct ucred peer;
	pid_t pid;

	if (channel_peer(socket, &peer) || peer.uid != policy->user)
		return fail("the step %s is another user's; start tieremu as its own, without sudo",
			    policy->name);
	if (policy_check_process(policy, peer.pid))
		return -1;
	if (server->relay < 0)
		return fail("this step is being killed; submit again");
	if (server->nr_clients == server->max_clients)
		return fail("this step has %d runs at once already; wait for one to end",
			    server->nr_clients);
	if (lift_job(server, true))
		return -1;
	pid = fork();
	if (!pid) {
		channel_send(socket, greeting, sizeof(*greeting), NULL);
		helper_serve(socket, peer.pid, policy);
		_exit(0);
	}
	return pid < 0 ? fail("cannot start a helper: %m; try again") : pid;
}

static void take_client(struct step_server *server)
{
	int socket = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
	struct greeting greeting = { 0 };
	pid_t helper;

	if (socket < 0)
		return;
	greeting.policy = *server->policy;
	helper = start_helper(server, socket, &greeting);
	if (helper > 0) {
		server->clients[server->nr_clients++] = (struct client){ helper, socket };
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

static void reap_helpers(struct step_server *server)
{
	int before = server->nr_clients;

	for (int i = server->nr_clients - 1; i >= 0; i--) {
		if (waitpid(server->clients[i].helper, NULL, WNOHANG) <= 0)
			continue;
		close(server->clients[i].socket);
		server->clients[i] = server->clients[--server->nr_clients];
	}
	if (before && !server->nr_clients)
		end_abandoned();
}

/* A helper takes a socket that is shut for a run that has died, and kills its program. */
static void dismiss_clients(const struct step_server *server)
{
	for (int i = 0; i < server->nr_clients; i++)
		shutdown(server->clients[i].socket, SHUT_RDWR);
}

/* Slurm's SIGKILL, which the relay could not pass on. */
static void mourn_relay(struct step_server *server)
{
	close(server->relay);
	server->relay = -1;
	relay_kill_hidden(server->policy->cgroup.s);
	dismiss_clients(server);
}

static void serve(struct step_server *server)
{
	struct pollfd events[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				   { .fd = server->signals, .events = POLLIN },
				   { .fd = server->listener, .events = POLLIN },
				   { .fd = server->relay, .events = POLLIN } };
	struct signalfd_siginfo signal = { .ssi_signo = SIGCHLD };

	while (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) > 0 && !events[0].revents) {
		if (read(server->signals, &signal, sizeof(signal)) > 0 &&
		    signal.ssi_signo != SIGCHLD)
			return;
		if (events[3].revents) {
			mourn_relay(server);
			events[3].fd = -1;
		}
		reap_helpers(server);
		if (events[2].revents)
			take_client(server);
		if (!server->nr_clients)
			lift_job(server, false);
	}
}

static void finish(struct step_server *server)
{
	uint64_t deadline = now_ns() + HELPER_TIMEOUT_NS;

	close(server->listener);
	dismiss_clients(server);
	for (; server->nr_clients && now_ns() < deadline; reap_helpers(server))
		sleep_ns(10 * NS_PER_MS);
	for (int i = 0; i < server->nr_clients; i++)
		kill(server->clients[i].helper, SIGKILL);
	for (deadline += NS_PER_S; server->nr_clients && now_ns() < deadline; reap_helpers(server))
		sleep_ns(10 * NS_PER_MS);
	stop_mover(server);
	if (!state_lock() && lease_is_held(&server->lease))
		lease_end(&server->lease, false);
	state_unlock();
	end_abandoned();
	shutdown(STDIN_FILENO, SHUT_RDWR);
}

static void run_in_background(struct step_server *server)
{
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	close(null);
	server->max_clients = idset_count(&server->policy->cpus) + SPARE_HELPERS;
	server->clients = allocate(server->max_clients, sizeof(*server->clients));
	server->mover = mover_start(&server->lease);
	serve(server);
	finish(server);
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

static int open_ears(struct step_server *server)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	server->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (server->signals < 0)
		return fail("cannot watch for signals: %m; submit again");
	server->listener = channel_listen_at(lease_socket(server->lease.name).s);
	return server->listener < 0 ? -1 : 0;
}

int step_server_start(const struct step_policy *policy)
{
	struct step_server server = {
		.policy = policy,
		.lease = { .cgroup = policy->cgroup, .sensor = SENSOR_AUTO, .for_run = true }
	};
	pid_t pid;

	memcpy(server.lease.name, policy->name, sizeof(policy->name));
	cgroup_remove_briefly();
	server.relay = relay_start(policy->cgroup.s);
	if (server.relay < 0)
		return -1;
	/* Slurm kills what is in the step's cgroups, and could not remove them with this inside. */
	if (cgroup_enter("", getpid()) || lock_in_time() || policy_check_room(policy) ||
	    lease_begin(&server.lease, &policy->limits))
		return -1;
	if (open_ears(&server))
		return lease_abort(&server.lease);
	pid = fork();
	if (!pid) {
		state_unlock();
		run_in_background(&server);
	}
	if (pid > 0)
		return 0;
	record_error("cannot start the step's server: %m; submit again");
	return lease_abort(&server.lease);
}

// SPDX-License-Identifier: MIT
#include "rmap/server/clients.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "rmap/server/worker.h"
#include "rmap/wire/fabric.h"
#include "rmap/wire/refuse.h"

/* To prove the token. */
#define GREETING_NS (10 * NS_PER_S)
#define TICK_MS 1000

struct client {
	/* -1 once it has been dropped. It stays until its worker has ended. */
	int socket;
	int bell;
	pid_t worker;
	uint64_t came_ns;
	struct session session;
	size_t inbox_bytes;
	char inbox[sizeof(struct message)];
};

static struct client clients[CLIENTS_MAX];
static int count;

static void drop(struct client *client)
{
	close(client->socket);
	client->socket = -1;
	if (client->worker)
		kill(client->worker, SIGKILL);
}

static void turn_away(struct client *client)
{
	struct message answer = session_refusal();
	struct place place = place_of_socket(client->socket, true);

	warning("refused %s: %s", place_text(&place).s, answer.text);
	message_send(client->socket, &answer);
	drop(client);
}

static void start_worker(struct client *client, const struct service *service,
			 const struct message *join, int listener)
{
	pid_t server = getpid(), pid;

	client->bell = eventfd(0, EFD_NONBLOCK);
	pid = client->bell < 0 ? -1 : fork();
	if (pid < 0) {
		record_error("it cannot start a worker: %m; raise its limits, or add a server");
		turn_away(client);
	}
	if (pid) {
		client->worker = pid < 0 ? 0 : pid;
		return;
	}
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != server)
		_exit(EXIT_FAILURE);
	close(listener);
	for (struct client *other = clients; other < clients + count; other++)
		if (other != client) {
			close(other->socket);
			close(other->bell);
		}
	worker_run(&client->session, service, join, client->socket, client->bell);
}

static struct session *session_with(uint64_t key)
{
	for (struct client *client = clients; key && client < clients + count; client++)
		if (client->session.key == key)
			return &client->session;
	return NULL;
}

static void obey(struct client *client, struct service *service, const struct message *ask,
		 int listener)
{
	struct message answer;

	switch (session_answer(&client->session, service, ask, &answer)) {
	case VERDICT_INHERIT:
		session_inherit(&client->session, session_with(ask->handle), service, &answer);
		__attribute__((fallthrough));
	case VERDICT_ANSWER:
		/* A client waits for each answer, so one whose socket is full is none of ours. */
		if (message_send(client->socket, &answer))
			drop(client);
		break;
	case VERDICT_DROP:
		turn_away(client);
		break;
	case VERDICT_JOIN:
		start_worker(client, service, ask, listener);
		break;
	case VERDICT_RING:
		eventfd_write(client->bell, 1);
	}
}

static void hear(struct client *client, struct service *service, int listener)
{
	ssize_t size = read(client->socket, client->inbox + client->inbox_bytes,
			    sizeof(client->inbox) - client->inbox_bytes);
	struct message ask;

	if (size <= 0) {
		if (!size || errno != EAGAIN)
			drop(client);
		return;
	}
	client->inbox_bytes += size;
	while (client->socket >= 0 &&
	       (size = message_parse(client->inbox, client->inbox_bytes, &ask))) {
		if (size < 0) {
			errno = EPROTO;
			turn_away(client);
			return;
		}
		client->inbox_bytes -= size;
		memmove(client->inbox, client->inbox + size, client->inbox_bytes);
		obey(client, service, &ask, listener);
	}
}

/* Connections that have given no token must not keep out one that has it. */
static struct client *free_place(void)
{
	struct client *oldest = NULL;

	if (count < CLIENTS_MAX)
		return &clients[count++];
	for (struct client *client = clients; client < clients + count; client++)
		if (!client->session.grants && (!oldest || client->came_ns < oldest->came_ns))
			oldest = client;
	if (oldest)
		drop(oldest);
	return oldest;
}

/* Returns false if there is no descriptor to be had. */
static bool admit(int listener)
{
	struct client client = { .socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK),
				 .bell = -1,
				 .came_ns = now_ns() };
	struct client *place;

	if (client.socket < 0)
		return errno != EMFILE && errno != ENFILE;
	net_tune(client.socket);
	place = free_place();
	if (place) {
		*place = client;
	} else {
		set_refusal(EUSERS, "it has %d clients; add a server", CLIENTS_MAX);
		turn_away(&client);
	}
	return true;
}

static void reap_workers(int flags)
{
	for (pid_t pid; (pid = waitpid(-1, NULL, flags)) > 0;)
		for (struct client *client = clients; client < clients + count; client++)
			if (client->worker == pid) {
				fabric_unlink_of(pid);
				client->worker = 0;
				drop(client);
			}
}

static void clear_out(struct service *service)
{
	uint64_t now = now_ns();

	for (struct client *client = clients + count; client-- > clients;) {
		if (client->socket >= 0 && !client->session.grants &&
		    now - client->came_ns > GREETING_NS) {
			set_refusal(ETIMEDOUT, "no token came in time");
			turn_away(client);
		}
		if (client->socket >= 0 || client->worker)
			continue;
		session_end(&client->session, service);
		close(client->bell);
		*client = clients[--count];
	}
}

int clients_catch_signals(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action;
	sigset_t caught;

	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	/* Under nohup, one stays ignored. */
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&caught, endings[i]);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return signalfd(-1, &caught, SFD_NONBLOCK);
}

static bool is_told_to_end(int signals)
{
	struct signalfd_siginfo info;

	while (read(signals, &info, sizeof(info)) > 0) {
		if (info.ssi_signo != SIGCHLD)
			return true;
		reap_workers(WNOHANG);
	}
	return false;
}

void clients_serve(struct service *service, int listener, int signals)
{
	static struct pollfd waits[CLIENTS_MAX + 2];
	bool has_descriptors = true;

	for (;;) {
		int known = count;

		for (int i = 0; i < known; i++)
			waits[i] = (struct pollfd){ .fd = clients[i].socket, .events = POLLIN };
		waits[known] = (struct pollfd){ has_descriptors ? listener : -1, POLLIN, 0 };
		waits[known + 1] = (struct pollfd){ .fd = signals, .events = POLLIN };
		poll(waits, known + 2, store_sweep(&service->store) ? 0 : TICK_MS);
		if (waits[known + 1].revents && is_told_to_end(signals))
			break;
		for (int i = 0; i < known; i++)
			if (waits[i].revents && clients[i].socket >= 0)
				hear(&clients[i], service, listener);
		has_descriptors = !waits[known].revents || admit(listener);
		clear_out(service);
	}
	for (int i = 0; i < count; i++)
		drop(&clients[i]);
	reap_workers(0);
}

// SPDX-License-Identifier: MIT
#include "rmap/client/core/servers.h"

#include <string.h>
#include <unistd.h>
#include <rdma/fi_errno.h>

#include "rmap/wire/patience.h"
#include "rmap/wire/proof.h"
#include "rmap/wire/refuse.h"

static int receive(int socket, struct message *message)
{
	char inbox[sizeof(*message)];
	ssize_t whole = 0;

	for (size_t size = 0; !whole;) {
		ssize_t got =
			TEMP_FAILURE_RETRY(recv(socket, inbox + size, sizeof(inbox) - size, 0));

		if (got <= 0)
			return fail("%s", !got		    ? "it hung up"
					  : errno == EAGAIN ? "it gave no answer in time"
							    : strerror(errno));
		size += got;
		whole = message_parse(inbox, size, message);
	}
	return whole < 0 ? -1 : 0;
}

int server_ask(struct server *server, struct message *message)
{
	if (message_send(server->socket, message) || receive(server->socket, message)) {
		/* A late answer would pass for the next one's. The watchdog sees this. */
		shutdown(server->socket, SHUT_RDWR);
		return refuse(ECONNRESET,
			      "the memory server %s is lost: %s; check that rmap-server runs there",
			      server->name.s, last_error());
	}
	if (message->kind != ANSWER_DONE)
		return refuse(message->handle ?: EPROTO, "the memory server %s refused: %s",
			      server->name.s, message->text);
	return 0;
}

static int exchange_proofs(struct server *server, const struct wire_text *token)
{
	struct message message = { .kind = ASK_HELLO };
	struct challenge challenge;

	if (proof_draw(challenge.clients))
		return -1;
	message_set_text(&message, challenge.clients, NONCE_BYTES);
	if (server_ask(server, &message))
		return -1;
	memcpy(challenge.servers, message.text, NONCE_BYTES);
	message = (struct message){ .kind = ASK_PROVE };
	proof_put(&message, token, &challenge, PROVER_CLIENT);
	if (server_ask(server, &message))
		return -1;
	if (!proof_is_in(&message, token, &challenge, PROVER_SERVER))
		return refuse(EACCES,
			      "what answers at %s does not have the token; check that address",
			      server->name.s);
	server->size = message.bytes;
	memcpy(server->provider.s, message.text + PROOF_BYTES, sizeof(message.text) - PROOF_BYTES);
	return 0;
}

int server_greet(struct server *server, const struct place *place, const struct settings *settings)
{
	*server = (struct server){ .name = place_text(place),
				   .socket = net_connect(place, settings->timeout_ns) };
	if (server->socket < 0)
		return fail("cannot reach the memory server %s: %s; start rmap-server there",
			    server->name.s, last_error());
	server->socket = descriptor_moved_up(server->socket);
	return exchange_proofs(server, &settings->token);
}

void server_replied(struct server *server, uint64_t now)
{
	server->stirred_ns = now;
	server->ring_after_ns = AWAKE_NS / 2;
}

void server_rouse(struct server *server, uint64_t now)
{
	if (now - server->stirred_ns < server->ring_after_ns)
		return;
	/* A server that has gone is the watchdog's to report. */
	message_send(server->socket, &(struct message){ .kind = ASK_RING });
	server->stirred_ns = now;
	/* Ever more slowly, so that rings do not fill the socket of a server that is stopped. */
	server->ring_after_ns += server->ring_after_ns / 8 + 1;
}

static int join(struct servers *servers, struct server *server)
{
	struct message message = { .kind = ASK_JOIN };

	if (strcmp(server->provider.s, servers->each->provider.s) != 0)
		return refuse(EINVAL, "%s uses %s, and %s uses %s; give all servers one --provider",
			      servers->each->name.s, servers->each->provider.s, server->name.s,
			      server->provider.s);
	if (fabric_put_address(&servers->fabric, &message) || server_ask(server, &message) ||
	    fabric_add_peer(&servers->fabric, &message, &server->address))
		return -1;
	server->key = message.handle;
	return 0;
}

/* Here a fabric that does not work fails an allocation. Later it would end the program. */
static int ping(struct servers *servers, struct server *server)
{
	/* After a failure, libfabric has these until it is closed. */
	static struct operation send, reply;
	struct fabric *fabric = &servers->fabric;
	struct patience patience = { 0 };
	int unsent = -FI_EAGAIN, error;

	fabric->buffers->request =
		(struct request){ .key = server->key, .tag = random_word(), .kind = REQUEST_PING };
	error = fabric_await_reply(fabric, 0, &reply);
	while (!error && (unsent || send.under_way || reply.under_way)) {
		if (unsent)
			unsent = fabric_send_request(fabric, server->address, 0,
						     sizeof(struct request), &send);
		error = unsent == -FI_EAGAIN ? 0 : unsent;
		if (now_ns() - server->stirred_ns > AWAKE_NS / 2)
			server->ring_after_ns = 0;
		server_rouse(server, now_ns());
		fabric_progress(fabric);
		if (!unsent && !send.under_way)
			error = send.error;
		if (patience_wait(&patience, -1) > servers->timeout_ns)
			error = FI_ETIMEDOUT;
	}
	error = error ?: reply.error;
	if (error)
		return refuse(
			EHOSTUNREACH,
			"the memory server %s does not answer over %s: %s; open its firewall, or for shm, run it on this machine as this user",
			server->name.s, server->provider.s, fabric_error(error));
	server_replied(server, now_ns());
	return 0;
}

int servers_join(struct servers *servers)
{
	struct server *first = servers->each;

	if (fabric_open(&servers->fabric, first->provider.s,
			place_of_socket(first->socket, false).host))
		return -1;
	for (int i = 0; i < servers->count; i++)
		if (join(servers, first + i) || ping(servers, first + i))
			return -1;
	fabric_unlink(&servers->fabric);
	return 0;
}

static int connect_all(struct servers *servers, const struct settings *settings)
{
	while (servers->count < settings->server_count) {
		int next = servers->count++;

		if (server_greet(servers->each + next, settings->servers + next, settings))
			return -1;
	}
	return servers_join(servers);
}

int servers_connect(struct servers *servers, const struct settings *settings)
{
	int error;

	servers->count = 0;
	servers->timeout_ns = settings->timeout_ns;
	servers->fabric = (struct fabric){ 0 };
	if (!connect_all(servers, settings))
		return 0;
	error = errno;
	servers_hang_up(servers);
	fabric_close(&servers->fabric);
	errno = error;
	return -1;
}

int servers_copy_for_child(const struct servers *servers, struct servers *copies,
			   const struct settings *settings)
{
	copies->count = 0;
	copies->timeout_ns = servers->timeout_ns;
	for (const struct server *own = servers->each; own < servers->each + servers->count;
	     own++) {
		/* By number, since the name service has locks that another thread may hold. */
		struct place place = place_of_socket(own->socket, true);
		struct server *child = &copies->each[copies->count++];

		if (server_greet(child, &place, settings) ||
		    server_ask(child,
			       &(struct message){ .kind = ASK_INHERIT, .handle = own->key })) {
			servers_hang_up(copies);
			return -1;
		}
		child->name = own->name;
	}
	return 0;
}

void servers_hang_up(struct servers *servers)
{
	while (servers->count)
		close(servers->each[--servers->count].socket);
}

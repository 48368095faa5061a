// SPDX-License-Identifier: MIT
/* A client with a right token, which then asks for what is not its own. */
#include <poll.h>
#include <sys/socket.h>
#include <rdma/fi_errno.h>

#include "cases.h"
#include "rmap/client/core/servers.h"

static struct settings settings;
static struct servers servers;
static struct server *const server = servers.each;

static void join(void)
{
	MUST(!settings_make(&settings, NULL) && !servers_connect(&servers, &settings));
}

/* The size of the reply, or -1 if none came in @patience_ns. */
static ssize_t ask_within(struct request request, size_t size, uint64_t patience_ns)
{
	static struct operation send, replies[LANES];
	static int lane;
	struct fabric *fabric = &servers.fabric;
	uint64_t deadline = now_ns() + patience_ns;
	int unsent = -FI_EAGAIN;

	request.tag = random_word();
	fabric->buffers[lane].request = request;
	MUST(!fabric_await_reply(fabric, lane, &replies[lane]));
	while (now_ns() < deadline && (unsent || send.under_way || replies[lane].under_way)) {
		if (unsent)
			unsent = fabric_send_request(fabric, server->address, lane, size, &send);
		server_rouse(server, now_ns());
		fabric_progress(fabric);
		sleep_ns(100 * NS_PER_US);
	}
	return replies[lane].under_way ? (lane++, -1) : (ssize_t)replies[lane].bytes;
}

static ssize_t ask(uint64_t kind, uint32_t handle, uint64_t offset, uint32_t bytes)
{
	return ask_within((struct request){ server->key, 0, offset, handle, bytes, kind },
			  sizeof(struct request) + (kind == REQUEST_PUT ? bytes : 0),
			  20 * NS_PER_S);
}

/* NAME, of a shared region. Another client holds a private one. */
static void reach(void)
{
	struct message own = { .kind = ASK_CREATE, .bytes = PAGE }, shared = { .kind = ASK_OPEN };
	struct request keyless = { .key = 2, .kind = REQUEST_PING };

	join();
	for (uint32_t handle = 0; handle < 3; handle++)
		MUST(ask(REQUEST_GET, handle, 0, PAGE) == REFUSAL_BYTES);
	message_set_text(&shared, arguments[0], strlen(arguments[0]));
	FAILS(server_ask(server, &(struct message){ .kind = ASK_INHERIT }), ESRCH);
	FAILS(server_ask(server, &(struct message){ .kind = ASK_INHERIT, .handle = 3 }), ESRCH);
	MUST(!server_ask(server, &own) && !server_ask(server, &shared));
	MUST(ask(REQUEST_PUT, own.handle, 0, PAGE) == 0);
	MUST(ask(REQUEST_GET, own.handle, PAGE, PAGE) == REFUSAL_BYTES);
	MUST(ask(REQUEST_GET, own.handle, -PAGE, PAGE) == REFUSAL_BYTES);
	MUST(ask(REQUEST_GET, shared.handle, 0, PAGE) == PAGE);
	MUST(ask(REQUEST_PUT, shared.handle, 0, PAGE) == REFUSAL_BYTES);
	MUST(ask(REQUEST_PUT + 1, own.handle, 0, PAGE) == REFUSAL_BYTES);
	MUST(ask_within(keyless, sizeof(keyless), NS_PER_S / 5) == -1);
	MUST(ask(REQUEST_GET, own.handle, 0, PAGE) == PAGE);
}

static void is_turned_away(struct message message, bool greets)
{
	char inbox[sizeof(message)];
	ssize_t size;

	if (greets)
		MUST(!server_greet(server, settings.servers, &settings));
	else
		server->socket = net_connect(settings.servers, settings.timeout_ns);
	MUST(write(server->socket, &message, MESSAGE_HEAD_BYTES) == MESSAGE_HEAD_BYTES);
	size = recv(server->socket, inbox, sizeof(inbox), MSG_WAITALL);
	MUST(size > 0 && message_parse(inbox, size, &message) == size);
	MUST(message.kind == ANSWER_REFUSED && !read(server->socket, inbox, 1));
	puts(message.text);
	close(server->socket);
}

static void malformed(void)
{
	MUST(!settings_make(&settings, NULL));
	is_turned_away((struct message){ WIRE_MAGIC, ASK_CREATE, .bytes = PAGE }, false);
	is_turned_away((struct message){ WIRE_MAGIC + 1, .kind = ASK_HELLO }, false);
	is_turned_away((struct message){ WIRE_MAGIC, ASK_OPEN, .length = 60000 }, true);
	is_turned_away((struct message){ WIRE_MAGIC, .kind = 99 }, true);
	is_turned_away((struct message){ WIRE_MAGIC, .kind = ANSWER_DONE }, true);
	is_turned_away((struct message){ WIRE_MAGIC, .kind = ASK_JOIN }, true);
}

MAIN(CASE(reach), CASE(malformed))

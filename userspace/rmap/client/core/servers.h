/* SPDX-License-Identifier: MIT */
/* This process's connections to its servers. */
#ifndef RMAP_SERVERS_H
#define RMAP_SERVERS_H

#include <stdatomic.h>

#include "rmap/client/core/settings.h"
#include "rmap/wire/fabric.h"

struct server {
	struct wire_text name;
	struct wire_text provider;
	int socket;
	uint64_t size;
	uint64_t key;
	fi_addr_t address;
	/* When its worker last replied or was rung, and how long to wait before another ring. */
	uint64_t stirred_ns, ring_after_ns;
	/* The watchdog reads these. */
	atomic_uint requests;
	atomic_ulong replies;
};

struct servers {
	struct server each[SERVERS_MAX];
	int count;
	uint64_t timeout_ns;
	struct fabric fabric;
};

/* Connects, and each end proves the token. The caller closes the socket, after a failure too. */
int server_greet(struct server *server, const struct place *place, const struct settings *settings);
/* Greets each, and has a reply from each over the fabric. Undoes itself on failure. */
int servers_connect(struct servers *servers, const struct settings *settings);
/* Its second half. */
int servers_join(struct servers *servers);
/* Greets each again as @copies, and has it copy this process's regions. Undoes itself on failure.
 */
int servers_copy_for_child(const struct servers *servers, struct servers *copies,
			   const struct settings *settings);
/* Closes the sockets, and leaves the fabric alone, as a forked child must. */
void servers_hang_up(struct servers *servers);
/* Replaces @message with its answer. A refusal fails, with the server's errno. */
int server_ask(struct server *server, struct message *message);
/* Wakes the worker if it may be asleep. Call it with each request, and while one waits. */
void server_rouse(struct server *server, uint64_t now);
void server_replied(struct server *server, uint64_t now);

#endif

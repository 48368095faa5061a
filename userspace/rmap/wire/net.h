/* SPDX-License-Identifier: MIT */
/* The TCP connection between a client and a server, and the token that opens it. */
#ifndef RMAP_NET_H
#define RMAP_NET_H

#include <netdb.h>

#include "rmap/wire/message.h"

struct place {
	char host[256];
	char port[8];
};

struct wire_text {
	char s[WIRE_TEXT_MAX + 1];
};

/* "HOST:PORT", "[IPv6]:PORT", or "PORT" for one on loopback. */
int place_parse(const char *text, struct place *place);
struct wire_text place_text(const struct place *place);
/* The numeric address of this end of @socket, or of the other. */
struct place place_of_socket(int socket, bool other_end);

/* These return a socket. That of a client gives up on any call after @timeout_ns. */
int net_listen(const struct place *place);
int net_connect(const struct place *place, uint64_t timeout_ns);
/* Sends at once, and notices within half a minute that the other machine has gone. */
void net_tune(int socket);
/* Out of the way of programs that choose their own low descriptors, as shells do. */
int descriptor_moved_up(int fd);

/* The one word in @file, whatever white space is around it. */
int token_read(const char *file, struct wire_text *token);

#endif

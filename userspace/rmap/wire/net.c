// SPDX-License-Identifier: MIT
#include "rmap/wire/net.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

#define HIGH_DESCRIPTOR 700
#define SPACE " \t\r\n"
#define NEW_TOKEN "make one with '(umask 077; head -c 24 /dev/urandom | base64 >FILE)'"

int place_parse(const char *text, struct place *place)
{
	const char *colon = strrchr(text, ':'), *host = text;
	size_t length = colon ? colon - text : 0;
	uint64_t port;

	if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
		host++;
		length -= 2;
	} else if (memchr(host, ':', length)) {
		return fail("'%s' has no clear port; write it like [::1]:7471", text);
	}
	if (length >= sizeof(place->host) || parse_count(colon ? colon + 1 : text, 0, 65535, &port))
		return fail("'%s' is no address; write it like node7:7471", text);
	*place = (struct place){ .host = "127.0.0.1" };
	if (length)
		snprintf(place->host, sizeof(place->host), "%.*s", (int)length, host);
	snprintf(place->port, sizeof(place->port), "%hu", (unsigned short)port);
	return 0;
}

struct wire_text place_text(const struct place *place)
{
	struct wire_text text;

	snprintf(text.s, sizeof(text.s), strchr(place->host, ':') ? "[%.240s]:%s" : "%.240s:%s",
		 place->host, place->port);
	return text;
}

struct place place_of_socket(int socket, bool other_end)
{
	struct sockaddr_storage storage;
	struct sockaddr *address = (struct sockaddr *)&storage;
	socklen_t size = sizeof(storage);
	struct place place = { "unknown", "0" };

	if (!(other_end ? getpeername : getsockname)(socket, address, &size))
		getnameinfo(address, size, place.host, sizeof(place.host), place.port,
			    sizeof(place.port), NI_NUMERICHOST | NI_NUMERICSERV);
	return place;
}

static void set_option(int socket, int level, int name, int value)
{
	setsockopt(socket, level, name, &value, sizeof(value));
}

void net_tune(int socket)
{
	set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
	set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
	set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 30000);
}

static int listen_at(int fd, const struct addrinfo *address)
{
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	return bind(fd, address->ai_addr, address->ai_addrlen) ?: listen(fd, SOMAXCONN);
}

static int connect_to(int fd, const struct addrinfo *address, uint64_t timeout_ns)
{
	struct timeval limit = { timeout_ns / NS_PER_S, timeout_ns % NS_PER_S / NS_PER_US };

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	net_tune(fd);
	return connect(fd, address->ai_addr, address->ai_addrlen);
}

/* With no timeout, it listens. */
static int open_socket(const struct place *place, uint64_t timeout_ns)
{
	const struct addrinfo wish = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int error = getaddrinfo(place->host, place->port, &wish, &found), fd = -1;

	if (error) {
		errno = EHOSTUNREACH;
		return fail("%s", gai_strerror(error));
	}
	for (const struct addrinfo *at = found; at && fd < 0; at = at->ai_next) {
		fd = socket(at->ai_family,
			    SOCK_STREAM | SOCK_CLOEXEC | (timeout_ns ? 0 : SOCK_NONBLOCK), 0);
		if (fd >= 0 && !(timeout_ns ? connect_to(fd, at, timeout_ns) : listen_at(fd, at)))
			break;
		error = errno == EINPROGRESS ? ETIMEDOUT : errno;
		close(fd);
		fd = -1;
	}
	freeaddrinfo(found);
	errno = error;
	return fd < 0 ? fail("%m") : fd;
}

int net_listen(const struct place *place)
{
	return open_socket(place, 0);
}

int net_connect(const struct place *place, uint64_t timeout_ns)
{
	return open_socket(place, timeout_ns);
}

int descriptor_moved_up(int fd)
{
	int high = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);

	if (high < 0)
		return fd;
	close(fd);
	return high;
}

int token_read(const char *file, struct wire_text *token)
{
	char text[4096], *word = text;

	if (read_text(file, text, sizeof(text)))
		return fail("%s; " NEW_TOKEN, last_error());
	word += bom_length(word);
	word += strspn(word, SPACE);
	errno = EINVAL;
	if (!*word)
		return fail("%s holds no token; " NEW_TOKEN, file);
	if (strpbrk(word, "\r\n"))
		return fail("%s has several lines; leave only the token in it", file);
	if (strlen(word) > WIRE_TEXT_MAX)
		return fail("the token in %s is over %d bytes long; " NEW_TOKEN, file,
			    WIRE_TEXT_MAX);
	*token = (struct wire_text){ 0 };
	memcpy(token->s, word, strlen(word));
	return 0;
}

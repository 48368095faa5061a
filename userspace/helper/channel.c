// SPDX-License-Identifier: MIT
#include "helper/channel.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define FDS_BYTES (CHANNEL_FDS * sizeof(int))

union control {
	char space[CMSG_SPACE(FDS_BYTES)];
	struct cmsghdr header;
};

int channel_send(int socket, const void *message, size_t size, const int fds[CHANNEL_FDS])
{
	struct iovec data = { (void *)message, size };
	struct msghdr header = { .msg_iov = &data, .msg_iovlen = 1 };
	union control control = { 0 };

	if (fds) {
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
		control.header.cmsg_len = CMSG_LEN(FDS_BYTES);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), fds, FDS_BYTES);
	}
	return sendmsg(socket, &header, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int channel_receive(int socket, void *message, size_t size, int fds[CHANNEL_FDS])
{
	struct iovec data = { message, size };
	union control control = { 0 };
	struct msghdr header = { .msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = fds ? &control : NULL,
				 .msg_controllen = fds ? sizeof(control) : 0 };
	ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC | MSG_TRUNC));

	if (fds) {
		memset(fds, -1, FDS_BYTES);
		if (control.header.cmsg_type == SCM_RIGHTS &&
		    control.header.cmsg_len == CMSG_LEN(FDS_BYTES))
			memcpy(fds, CMSG_DATA(&control.header), FDS_BYTES);
	}
	return length == (ssize_t)size ? 0 : -1;
}

int channel_peer(int socket, struct ucred *peer)
{
	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){ sizeof(*peer) });
}

int channel_listen(char *name, size_t size)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	/* Given only the family, the kernel picks an abstract name. */
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t)) || listen(fd, 8) ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }))
		return fail("cannot make a socket for the helper: %m");
	snprintf(name, size, "%.16s", address.sun_path + 1);
	return fd;
}

int channel_connect(const char *name)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%.16s", name);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address,
			      offsetof(struct sockaddr_un, sun_path) + 1 + length))
		return fail("cannot reach the run: %m");
	return fd;
}

static struct sockaddr_un address_of(const char *file)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", file);
	return address;
}

int channel_listen_at(const char *file)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_of(file);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || chmod(file, 0666) ||
	    listen(fd, SOMAXCONN))
		return fail("cannot listen at %s: %m", file);
	return fd;
}

int channel_connect_at(const char *file)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_of(file);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fail("cannot reach %s: %m", file);
	return fd;
}

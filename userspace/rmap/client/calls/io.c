// SPDX-License-Identifier: MIT
/* The system calls that move data, for buffers that lie in a region. */
#undef _FORTIFY_SOURCE
#include <poll.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rmap/client/calls/bounce.h"
#include "rmap/client/core/next.h"

#define EACH(of)                                                                            \
	of(read) of(pread) of(readv) of(preadv) of(preadv2) of(write) of(pwrite) of(writev) \
		of(pwritev) of(pwritev2) of(recvfrom) of(recvmsg) of(sendto) of(sendmsg)    \
			of(getrandom)
STAND_IN_FRONT_OF(EACH)

#define IN false
#define OUT true
/* As preadv2() takes it. */
#define CURRENT (-1)
#define ONE(buffer, bytes) &(struct iovec){ (void *)(buffer), bytes }, 1

struct call {
	int fd;
	bool is_output;
	off_t offset;
	int flags;
	struct msghdr *message;
};

/* A read returns what there is, and does not wait for more. */
static bool has_more(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static bool keeps_messages_apart(int fd)
{
	int type = SOCK_STREAM, error = errno;

	getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	errno = error;
	return type != SOCK_STREAM;
}

static ssize_t move_file(void *context, char *piece, size_t bytes, size_t done)
{
	const struct call *call = context;

	if (done && !call->is_output && !has_more(call->fd))
		return 0;
	return (call->is_output ? NEXT(pwritev2) : NEXT(preadv2))(
		call->fd, ONE(piece, bytes),
		call->offset == CURRENT ? CURRENT : call->offset + (off_t)done, call->flags);
}

static ssize_t move_socket(void *context, char *piece, size_t bytes, size_t done)
{
	const struct call *call = context;
	struct msghdr own = done ? (struct msghdr){ 0 } : *call->message;
	struct iovec one = { piece, bytes };
	ssize_t moved;

	own.msg_iov = &one;
	own.msg_iovlen = 1;
	if (call->is_output)
		return NEXT(sendmsg)(call->fd, &own, call->flags);
	if (done && !(call->flags & MSG_WAITALL))
		return 0;
	moved = NEXT(recvmsg)(call->fd, &own, call->flags);
	if (!done) {
		call->message->msg_namelen = own.msg_namelen;
		call->message->msg_controllen = own.msg_controllen;
		call->message->msg_flags = own.msg_flags;
	}
	return moved;
}

/*
 * In pieces, at a range that is taken from the file's offset in one step. Others who share the
 * offset then come before or after all of them.
 */
static ssize_t through_claim(const struct bounce *job, off_t bytes, const struct iovec *vector,
			     size_t count)
{
	struct call *call = job->context;
	off_t end = lseek(call->fd, bytes, SEEK_CUR);
	ssize_t moved;
	int error;

	if (end < bytes)
		return bounce(job, vector, count);
	call->offset = end - bytes;
	moved = bounce(job, vector, count);
	error = errno;
	if (moved != bytes)
		lseek(call->fd, MAX(moved, 0) - bytes, SEEK_CUR);
	errno = error;
	return moved;
}

static ssize_t through_file(struct bounce *job, off_t size, const struct iovec *vector,
			    size_t count)
{
	const struct call *call = job->context;
	off_t bytes = vector_bytes(vector, count);

	if (call->is_output) {
		job->is_whole = bounce_affords(bytes) || call->flags & RWF_APPEND ||
				is_appended_to(call->fd);
	} else if (call->offset == CURRENT) {
		/* A whole read takes memory only for what comes. */
		bytes = MIN(bytes, size - lseek(call->fd, 0, SEEK_CUR));
		job->is_whole = bytes <= (off_t)BOUNCE_BYTES;
	}
	return job->is_whole || call->offset != CURRENT ? bounce(job, vector, count)
							: through_claim(job, bytes, vector, count);
}

/* Pipes and streams go in pieces, since the kernel too lets other writers in between. */
static ssize_t through(struct call call, const struct iovec *vector, size_t count)
{
	struct bounce job = { call.is_output, .move = call.message ? move_socket : move_file, &call,
			      call.message && call.flags & MSG_ZEROCOPY };
	size_t bytes = vector_bytes(vector, count);
	struct stat status;

	if (bytes <= BOUNCE_BYTES || fstat(call.fd, &status) || S_ISFIFO(status.st_mode))
		return bounce(&job, vector, count);
	if (S_ISREG(status.st_mode) && !call.message)
		return through_file(&job, status.st_size, vector, count);
	job.is_whole = S_ISSOCK(status.st_mode)
			       ? job.is_lent || (call.message && call.flags & MSG_PEEK) ||
					 keeps_messages_apart(call.fd)
			       : bounce_affords(bytes);
	return bounce(&job, vector, count);
}

static ssize_t file(int fd, bool is_output, off_t offset, int flags, const struct iovec *vector,
		    size_t count)
{
	return through((struct call){ fd, is_output, offset, flags, NULL }, vector, count);
}

ssize_t read(int fd, void *buffer, size_t bytes)
{
	return needs_bounce(buffer, bytes) ? file(fd, IN, CURRENT, 0, ONE(buffer, bytes))
					   : NEXT(read)(fd, buffer, bytes);
}

ssize_t write(int fd, const void *buffer, size_t bytes)
{
	return needs_bounce(buffer, bytes) ? file(fd, OUT, CURRENT, 0, ONE(buffer, bytes))
					   : NEXT(write)(fd, buffer, bytes);
}

ssize_t pread(int fd, void *buffer, size_t bytes, off_t offset)
{
	return offset >= 0 && needs_bounce(buffer, bytes)
		       ? file(fd, IN, offset, 0, ONE(buffer, bytes))
		       : NEXT(pread)(fd, buffer, bytes, offset);
}

ssize_t pwrite(int fd, const void *buffer, size_t bytes, off_t offset)
{
	return offset >= 0 && needs_bounce(buffer, bytes)
		       ? file(fd, OUT, offset, 0, ONE(buffer, bytes))
		       : NEXT(pwrite)(fd, buffer, bytes, offset);
}

ssize_t readv(int fd, const struct iovec *vector, int count)
{
	return vector_needs_bounce(vector, count) ? file(fd, IN, CURRENT, 0, vector, count)
						  : NEXT(readv)(fd, vector, count);
}

ssize_t writev(int fd, const struct iovec *vector, int count)
{
	return vector_needs_bounce(vector, count) ? file(fd, OUT, CURRENT, 0, vector, count)
						  : NEXT(writev)(fd, vector, count);
}

ssize_t preadv(int fd, const struct iovec *vector, int count, off_t offset)
{
	return offset >= 0 && vector_needs_bounce(vector, count)
		       ? file(fd, IN, offset, 0, vector, count)
		       : NEXT(preadv)(fd, vector, count, offset);
}

ssize_t pwritev(int fd, const struct iovec *vector, int count, off_t offset)
{
	return offset >= 0 && vector_needs_bounce(vector, count)
		       ? file(fd, OUT, offset, 0, vector, count)
		       : NEXT(pwritev)(fd, vector, count, offset);
}

ssize_t preadv2(int fd, const struct iovec *vector, int count, off_t offset, int flags)
{
	return vector_needs_bounce(vector, count) ? file(fd, IN, offset, flags, vector, count)
						  : NEXT(preadv2)(fd, vector, count, offset, flags);
}

ssize_t pwritev2(int fd, const struct iovec *vector, int count, off_t offset, int flags)
{
	return vector_needs_bounce(vector, count)
		       ? file(fd, OUT, offset, flags, vector, count)
		       : NEXT(pwritev2)(fd, vector, count, offset, flags);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	if (!vector_needs_bounce(message->msg_iov, message->msg_iovlen))
		return NEXT(recvmsg)(fd, message, flags);
	return through((struct call){ fd, IN, 0, flags, message }, message->msg_iov,
		       message->msg_iovlen);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	if (!vector_needs_bounce(message->msg_iov, message->msg_iovlen))
		return NEXT(sendmsg)(fd, message, flags);
	return through((struct call){ fd, OUT, 0, flags, (struct msghdr *)message },
		       message->msg_iov, message->msg_iovlen);
}

ssize_t recvfrom(int fd, void *buffer, size_t bytes, int flags, __SOCKADDR_ARG from,
		 socklen_t *length)
{
	struct msghdr message = { .msg_name = length ? from.__sockaddr__ : NULL };
	ssize_t moved;

	if (!needs_bounce(buffer, bytes))
		return NEXT(recvfrom)(fd, buffer, bytes, flags, from, length);
	message.msg_namelen = message.msg_name ? *length : 0;
	moved = through((struct call){ fd, IN, 0, flags, &message }, ONE(buffer, bytes));
	if (length && message.msg_name)
		*length = message.msg_namelen;
	return moved;
}

ssize_t sendto(int fd, const void *buffer, size_t bytes, int flags, __CONST_SOCKADDR_ARG to,
	       socklen_t length)
{
	struct msghdr message = { .msg_name = (void *)to.__sockaddr__, .msg_namelen = length };

	if (!needs_bounce(buffer, bytes))
		return NEXT(sendto)(fd, buffer, bytes, flags, to, length);
	return through((struct call){ fd, OUT, 0, flags, &message }, ONE(buffer, bytes));
}

ssize_t recv(int fd, void *buffer, size_t bytes, int flags)
{
	return recvfrom(fd, buffer, bytes, flags, (struct sockaddr *)NULL, NULL);
}

ssize_t send(int fd, const void *buffer, size_t bytes, int flags)
{
	return sendto(fd, buffer, bytes, flags, (struct sockaddr *)NULL, 0);
}

static ssize_t move_random(void *flags, char *piece, size_t bytes, size_t done)
{
	(void)done;
	return NEXT(getrandom)(piece, bytes, *(unsigned int *)flags);
}

ssize_t getrandom(void *buffer, size_t bytes, unsigned int flags)
{
	return needs_bounce(buffer, bytes)
		       ? bounce(&(struct bounce){ IN, .move = move_random, &flags },
				ONE(buffer, bytes))
		       : NEXT(getrandom)(buffer, bytes, flags);
}

ALSO(pread, pread64);
ALSO(pwrite, pwrite64);
ALSO(preadv, preadv64);
ALSO(pwritev, pwritev64);
ALSO(preadv2, preadv64v2);
ALSO(pwritev2, pwritev64v2);

/* What _FORTIFY_SOURCE turns those into. glibc's own go straight to the kernel. */
ssize_t __read_chk(int fd, void *buffer, size_t bytes, size_t room)
{
	return read(fd, buffer, fitting(bytes, room));
}

ssize_t __pread_chk(int fd, void *buffer, size_t bytes, off_t offset, size_t room)
{
	return pread(fd, buffer, fitting(bytes, room), offset);
}

ssize_t __pread64_chk(int fd, void *buffer, size_t bytes, off_t offset, size_t room)
{
	return pread(fd, buffer, fitting(bytes, room), offset);
}

ssize_t __recv_chk(int fd, void *buffer, size_t bytes, size_t room, int flags)
{
	return recv(fd, buffer, fitting(bytes, room), flags);
}

ssize_t __recvfrom_chk(int fd, void *buffer, size_t bytes, size_t room, int flags,
		       __SOCKADDR_ARG from, socklen_t *length)
{
	return recvfrom(fd, buffer, fitting(bytes, room), flags, from, length);
}

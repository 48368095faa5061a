// SPDX-License-Identifier: MIT
/* System calls and stdio on a region that is larger than the budget. */
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "cases.h"

#define SIZE (3 * MIB + 8)

static char *from, *to;

static int begin(void)
{
	int fd = memfd_create("file", 0);

	from = rmap_alloc(SIZE + 1);
	to = rmap_alloc(SIZE + 1);
	MUST(from && to && fd >= 0);
	fill(from, SIZE, 1);
	return fd;
}

/* Leaves @to different, evicted at its start and clean at its end. */
static void has_arrived(void)
{
	MUST(is_filled(to, SIZE, 1));
	fill(to, SIZE, 2);
	MUST(is_filled(to, SIZE, 2));
}

/* Shows that the other cases had something to overcome, and that a pin overcomes it too. */
static void unprivileged(void)
{
	int fd = begin();

	FAILS(syscall(SYS_write, fd, from, PAGE) < 0, EFAULT);
	MUST(!rmap_pin(from, PAGE, RMAP_READ) && !rmap_pin(to, PAGE, RMAP_WRITE));
	MUST(syscall(SYS_write, fd, from, PAGE) == PAGE);
	MUST(syscall(SYS_pread64, fd, to, PAGE, 0L) == PAGE && !rmap_unpin(to, PAGE));
	MUST(is_filled(from, SIZE, 1) && is_filled(to, PAGE, 1));
}

static void files(void)
{
	int fd = begin();
	struct iovec out[] = { { from, 5 }, { NULL, 0 }, { from + 5, SIZE - 5 } };
	struct iovec in[] = { { to, MIB + 1 }, { to + MIB + 1, SIZE - MIB } };

	MUST(write(fd, from, SIZE) == SIZE && !lseek(fd, 0, SEEK_SET));
	MUST(read(fd, to, SIZE + 1) == SIZE && !read(fd, to, SIZE));
	has_arrived();
	MUST(pwrite(fd, from, SIZE, 7) == SIZE && pread(fd, to, SIZE, 7) == SIZE);
	has_arrived();
	MUST(lseek(fd, 0, SEEK_CUR) == SIZE && writev(fd, out, 3) == SIZE);
	MUST(preadv(fd, in, 2, SIZE) == SIZE);
	has_arrived();
	FAILS(read(-1, to, SIZE) < 0, EBADF);
	MUST(getrandom(to, SIZE, 0) > 0 && !is_filled(to, PAGE, 2));
}

static void streams(void)
{
	FILE *stream = fdopen(begin(), "w+");

	MUST(stream && !setvbuf(stream, rmap_alloc(MIB), _IOFBF, MIB));
	MUST(fwrite(from, 8, SIZE / 8, stream) == SIZE / 8 && !fseek(stream, 0, SEEK_SET));
	MUST(fread(to, 1, SIZE + 1, stream) == SIZE && feof(stream));
	has_arrived();
	memset(from, 'a', SIZE);
	MUST(!fseek(stream, 0, SEEK_SET) && fputs(from, stream) >= 0);
	MUST(fprintf(stream, "%d%g%Lg%s\n", 1, 2.0, 3.0L, from) == SIZE + 4);
	MUST(!fseek(stream, SIZE + 3, SEEK_SET));
	MUST(fgets(to, SIZE + 1, stream) && !strcmp(from, to) && !fclose(stream));
}

static void sockets(void)
{
	int ends[2];
	pid_t echo;

	begin();
	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	echo = fork();
	if (!echo) {
		char *all = malloc(SIZE);

		_exit(recv(ends[1], all, SIZE, MSG_WAITALL) != SIZE ||
		      write(ends[1], all, SIZE) != SIZE);
	}
	MUST(send(ends[0], from, SIZE, 0) == SIZE && recv(ends[0], to, SIZE, MSG_WAITALL) == SIZE);
	MUST(!status_of(echo));
	has_arrived();
	/* A read returns what there is. */
	MUST(write(ends[1], from, 8) == 8 && read(ends[0], to, SIZE) == 8 && is_filled(to, 8, 1));
}

MAIN(CASE(unprivileged), CASE(files), CASE(streams), CASE(sockets))

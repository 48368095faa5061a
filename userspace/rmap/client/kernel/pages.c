// SPDX-License-Identifier: MIT
#include "rmap/client/kernel/pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rmap/client/core/lost.h"
#include "rmap/client/core/settings.h"
#include "rmap/wire/refuse.h"

#define FAULTS_AT_ONCE 64

/* Since Linux 6.8, and so not in every header. */
#ifndef UFFDIO_MOVE
struct uffdio_move {
	__u64 dst, src, len, mode;
	__s64 move;
};
#define UFFDIO_MOVE _IOWR(UFFDIO, 0x05, struct uffdio_move)
#define UFFD_FEATURE_MOVE (1 << 16)
#endif

static int uffd = -1;
static bool can_move, serves_kernel;
/* Never written, so it takes no memory. */
static char zeros[CHUNK_MAX_BYTES] __attribute__((aligned(PAGE_BYTES)));

/* Since Linux 6.1, an admin may give the privilege to the users of this file alone. */
static int open_by_device(int flags)
{
	int device = open("/dev/userfaultfd", O_RDWR | O_CLOEXEC);
	int fd = device < 0 ? -1 : ioctl(device, _IO(UFFDIO, 0), flags);

	close(device);
	return fd;
}

int pages_open(void)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_PAGEFAULT_FLAG_WP };
	int flags = O_CLOEXEC | O_NONBLOCK;

	/* The first kind also serves faults within system calls, and takes a privilege. */
	uffd = syscall(SYS_userfaultfd, flags);
	if (uffd < 0)
		uffd = open_by_device(flags);
	serves_kernel = uffd >= 0;
	if (uffd < 0)
		uffd = syscall(SYS_userfaultfd, flags | UFFD_USER_MODE_ONLY);
	if (uffd < 0 || ioctl(uffd, UFFDIO_API, &api)) {
		record_error(
			"userfaultfd with write protection is not to be had: %m; it needs Linux 5.11, and a container's seccomp profile must allow it");
		pages_close();
		return refuse(ENOSYS, "%s", last_error());
	}
	can_move = api.features & UFFD_FEATURE_MOVE;
	uffd = descriptor_moved_up(uffd);
	return uffd;
}

void pages_close(void)
{
	close(uffd);
	uffd = -1;
}

bool pages_serve_kernel(void)
{
	return serves_kernel;
}

static struct uffdio_range range(const char *start, size_t bytes)
{
	return (struct uffdio_range){ (uintptr_t)start, bytes };
}

static int refuse_to_map(size_t bytes)
{
	return refuse(ENOMEM, "cannot map %s: %m; see vm.max_map_count and vm.overcommit_memory",
		      size_text(bytes).s);
}

int pages_register(char *start, size_t bytes)
{
	struct uffdio_register order = { range(start, bytes),
					 UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP,
					 0 };

	/* A child's copy would not be served, and would read as zeros. */
	if (madvise(start, bytes, MADV_DONTFORK) || ioctl(uffd, UFFDIO_REGISTER, &order))
		return refuse_to_map(bytes);
	return 0;
}

char *pages_map(size_t bytes, size_t alignment, bool writable)
{
	size_t slack = MAX(alignment, PAGE_BYTES) - PAGE_BYTES, before;
	/* With no access at first, or mlockall() would have it filled. */
	char *start = mmap(NULL, bytes + slack, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (start == MAP_FAILED) {
		set_refusal(ENOMEM, "cannot map %s: %m; lift 'ulimit -v'", size_text(bytes).s);
		return NULL;
	}
	before = -(uintptr_t)start & (slack + PAGE_BYTES - 1);
	munmap(start, before);
	start += before;
	munmap(start + bytes, slack - before);
	munlock(start, bytes);
	madvise(start, bytes, MADV_NOHUGEPAGE);
	if (pages_register(start, bytes) ||
	    (mprotect(start, bytes, PROT_READ | (writable ? PROT_WRITE : 0)) &&
	     refuse_to_map(bytes))) {
		munmap(start, bytes);
		return NULL;
	}
	return start;
}

static void check(int failed, const char *what, const char *start)
{
	if (failed)
		lose("cannot %s remote memory at %p: %m; the program must not unmap or lock a region, or close rMap's descriptors",
		     what, start);
}

void pages_surrender(char *start, size_t bytes)
{
	struct uffdio_range all = range(start, bytes);

	pages_unprotect(start, bytes);
	check(ioctl(uffd, UFFDIO_UNREGISTER, &all) || madvise(start, bytes, MADV_DOFORK), "release",
	      start);
}

size_t pages_read_faults(struct fault *faults, size_t most)
{
	struct uffd_msg messages[FAULTS_AT_ONCE];
	ssize_t size =
		syscall(SYS_read, uffd, messages, MIN(most, FAULTS_AT_ONCE) * sizeof(*messages));
	size_t count = size < 0 ? 0 : size / sizeof(*messages);

	if (size < 0 && errno != EAGAIN)
		lose("the program has closed rMap's descriptors, and so lost its remote memory");
	for (size_t i = 0; i < count; i++)
		faults[i] = (struct fault){
			(char *)(uintptr_t)messages[i].arg.pagefault.address,
			messages[i].arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WRITE,
			messages[i].arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WP,
		};
	return count;
}

static int copy(char *start, size_t bytes, const char *data, bool writable, bool wake)
{
	struct uffdio_copy order = { (uintptr_t)start, (uintptr_t)data, bytes,
				     (writable ? 0 : UFFDIO_COPY_MODE_WP) |
					     (wake ? 0 : UFFDIO_COPY_MODE_DONTWAKE),
				     0 };

	while (ioctl(uffd, UFFDIO_COPY, &order)) {
		size_t done = MAX(order.copy, 0);

		if (errno != EAGAIN)
			return -1;
		order.dst += done;
		order.src += done;
		order.len -= done;
	}
	return 0;
}

/* mbind() cuts a mapping in two, and one call cannot span the cut. */
static bool spans_a_cut(int failed, size_t bytes)
{
	return failed && errno == ENOENT && bytes > PAGE_BYTES;
}

void pages_install(char *start, size_t bytes, const void *data, bool writable, bool wake)
{
	const char *from = data ?: zeros;
	int failed = copy(start, bytes, from, writable, wake);

	if (!spans_a_cut(failed, bytes))
		check(failed, "fill", start);
	else
		for (size_t at = 0; at < bytes; at += PAGE_BYTES)
			check(copy(start + at, PAGE_BYTES, from + at, writable, wake), "fill",
			      start);
}

bool pages_mend(char *page)
{
	return !copy(page, PAGE_BYTES, zeros, false, false);
}

static void set_protection(char *start, size_t bytes, uint64_t mode)
{
	struct uffdio_writeprotect order = { range(start, bytes), mode };
	int failed = ioctl(uffd, UFFDIO_WRITEPROTECT, &order);

	if (!spans_a_cut(failed, bytes)) {
		check(failed, "protect", start);
		return;
	}
	for (size_t at = 0; at < bytes; at += PAGE_BYTES) {
		order.range = range(start + at, PAGE_BYTES);
		check(ioctl(uffd, UFFDIO_WRITEPROTECT, &order), "protect", start);
	}
}

void pages_protect(char *start, size_t bytes)
{
	set_protection(start, bytes, UFFDIO_WRITEPROTECT_MODE_WP);
}

void pages_unprotect(char *start, size_t bytes)
{
	set_protection(start, bytes, 0);
}

void pages_advise(char *start, size_t bytes, int advice)
{
	/* An mlockall() may have come since. */
	check(madvise(start, bytes, advice) &&
		      (munlock(start, bytes) || madvise(start, bytes, advice)),
	      "evict", start);
}

void pages_drop(char *start, size_t bytes)
{
	pages_advise(start, bytes, MADV_DONTNEED);
}

bool pages_can_move(void)
{
	return can_move;
}

size_t pages_move(char *to, char *from, size_t bytes)
{
	size_t done = 0;

	errno = ENOSYS;
	while (can_move && done < bytes) {
		struct uffdio_move order = { (uintptr_t)to + done, (uintptr_t)from + done,
					     bytes - done, 0, 0 };
		bool is_over = ioctl(uffd, UFFDIO_MOVE, &order) && errno != EAGAIN;

		done += MAX(order.move, 0);
		if (is_over)
			break;
	}
	return done;
}

void pages_wake(char *start, size_t bytes)
{
	struct uffdio_range all = range(start, bytes);

	ioctl(uffd, UFFDIO_WAKE, &all);
}

// SPDX-License-Identifier: MIT
#include "rmap/client/kernel/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "rmap/client/core/listings.h"
#include "rmap/client/core/region.h"
#include "rmap/client/kernel/pages.h"

#define RING "anon_inode:[io_uring]"
#define HEADING "UserBufs:"
/* Since Linux 6.5, and so not in every header. */
#define SETUP_NO_MMAP (1U << 14)
#define TRIES 20
#define HUGE_BYTES (2 * MIB)
/* Longer than the kernel takes to unpin the buffers of a ring that was closed. */
#define SETTLED_NS NS_PER_S

static struct {
	uintptr_t start, end;
	bool saw_ring, saw_buffers, is_stopped;
	uint64_t listed_bytes;
} search;

/* RDMA pins pages too. Searches have met no ring, and found so much pinned, since then. */
static struct {
	uint64_t kib, since_ns;
	bool is_settled;
} ringless;

struct listing {
	/* The buffers still to come: -1 before the heading. */
	long left;
	uint64_t bytes;
	bool overlaps;
};

/* Not read_text(), which allocates. */
static const char *read_start(const char *file)
{
	/* In a status, the list of groups comes first, and can be long. */
	static char text[64 << 10];
	int fd = open(file, O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, text, sizeof(text) - 1);

	close(fd);
	text[MAX(size, 0)] = '\0';
	return text;
}

static bool read_pinned(uint64_t *kib)
{
	return find_field(read_start("/proc/thread-self/status"), "VmPin:", kib);
}

/* The most that a buffer adds to VmPin. Only a region is sure to have no huge page. */
static uint64_t pinned_bytes(uintptr_t start, uintptr_t end)
{
	size_t page = table_find((char *)start, 1) ? PAGE_BYTES : HUGE_BYTES;

	return end > start ? (howmany(end, page) - start / page) * page : 0;
}

/* After the heading come lines like "    0: 0x7f2c4a000000/1048576". */
static bool ends_listing(const char *line, void *context)
{
	const char *colon = strchr(line, ':');
	struct listing *listing = context;
	uintptr_t start, end;
	char *rest;

	if (strncmp(line, HEADING, strlen(HEADING)) == 0) {
		listing->left = strtol(colon + 1, NULL, 10);
		search.saw_buffers |= listing->left > 0;
	} else if (listing->left > 0 && colon && line + strspn(line, " 0123456789") == colon) {
		listing->left--;
		start = strtoul(colon + 1, &rest, 16);
		end = *rest == '/' ? start + strtoul(rest + 1, NULL, 10) : start;
		listing->overlaps |= start < search.end && end > search.start;
		listing->bytes += pinned_bytes(start, end);
	}
	return !listing->left;
}

static bool waits_for_pager(int thread)
{
	long call;

	if (strcmp(read_start(path("/proc/self/task/%d/wchan", thread).s), "handle_userfault") != 0)
		return false;
	call = strtol(read_start(path("/proc/self/task/%d/syscall", thread).s), NULL, 10);
	return call >= SYS_io_uring_setup && call <= SYS_io_uring_register;
}

static bool is_ring_that_has_it(int ring)
{
	char name[sizeof(RING) + 1] = "";

	if (readlink(path("/proc/thread-self/fd/%d", ring).s, name, sizeof(RING)) < 0 ||
	    strcmp(name, RING) != 0)
		return false;
	search.saw_ring = true;
	/* A ring that is locked lists nothing. */
	for (int try = 0; try < TRIES; try++) {
		int fd = open(path("/proc/thread-self/fdinfo/%d", ring).s, O_RDONLY | O_CLOEXEC);
		struct listing listing = { .left = -1 };

		any_line(fd, ends_listing, &listing);
		close(fd);
		if (!listing.left) {
			search.listed_bytes += listing.bytes;
			return listing.overlaps;
		}
		sleep_ns(50 * NS_PER_US);
	}
	/* No buffer can be unregistered while the lock's holder waits for this eviction. */
	search.is_stopped = true;
	return !any_number("/proc/self/task", waits_for_pager);
}

static bool maps_ring(const char *line, void *unused)
{
	(void)unused;
	return strstr(line, RING);
}

/* A program may close a ring's descriptor, and go on using it. */
static bool has_mapped_ring(void)
{
	int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	bool found = any_line(maps, maps_ring, NULL);

	close(maps);
	return found;
}

/*
 * A ring in the program's own memory needs neither a mapping nor a descriptor, and so shows
 * nowhere. A kernel that has them faults on this one's null address; another refuses the flag, or
 * the call.
 */
static bool rings_can_hide(void)
{
	struct io_uring_params layout = { .flags = SETUP_NO_MMAP };

	return syscall(SYS_io_uring_setup, 1, &layout) < 0 && errno == EFAULT;
}

bool rings_have(const char *start, size_t bytes)
{
	uint64_t kib;

	if (!read_pinned(&kib))
		return true;
	if (kib != ringless.kib || search.saw_ring)
		ringless = (typeof(ringless)){ kib, now_ns(), false };
	/* Later kernels may leave root's buffers out of VmPin. They seldom come here. */
	if ((!kib || ringless.is_settled) && !pages_can_move())
		return false;
	search = (typeof(search)){ .start = (uintptr_t)start, .end = (uintptr_t)start + bytes };
	if (any_number("/proc/thread-self/fd", is_ring_that_has_it) ||
	    (!search.saw_ring && (has_mapped_ring() || (kib && rings_can_hide()))))
		return true;
	ringless.is_settled = !search.saw_ring && now_ns() - ringless.since_ns > SETTLED_NS;
	/* A buffer that is replaced leaves its ring's list, and stays pinned for the reads under
	 * way. */
	return !search.is_stopped && kib * KIB > search.listed_bytes &&
	       (search.saw_buffers || rings_can_hide());
}

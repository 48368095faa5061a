// SPDX-License-Identifier: MIT
#include "rmap/client/kernel/taking.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "rmap/client/core/lost.h"
#include "rmap/client/core/settings.h"
#include "rmap/client/kernel/holders.h"
#include "rmap/client/kernel/mounts.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/client/kernel/rings.h"
#include "rmap/wire/refuse.h"

/* Moved pages are freed so many at a time, since each such call flushes the TLBs. */
#define BATCH_BYTES PIECE_BYTES
#define STAGING_BYTES (BATCH_BYTES + CHUNK_MAX_BYTES)
#define PIECE_PAGES (PIECE_BYTES / PAGE_BYTES)
/* Since Linux 5.14, and so not in every header. */
#define POPULATE_WRITE 23
/* In /proc/PID/pagemap. */
#define PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

atomic_ulong pager_readings;

static struct {
	int pipe[2], pagemap;
	/* Where pages are moved to. */
	char *staging;
	size_t staged_bytes, copied_bytes;
	/* Before Linux 5.19, a write to a held page that has been protected goes to a copy. */
	bool may_protect;
} self;
static char copies[CHUNK_MAX_BYTES] __attribute__((aligned(PAGE_BYTES)));

static void check(bool done, const char *start)
{
	if (!done)
		lose("cannot evict remote memory at %p: %m; the program must not unmap or protect a region, drop its pages, or close rMap's descriptors",
		     start);
}

/* Returns the bytes that the pipe has references to: at least a page, and at most a piece. */
static size_t hold(const char *start, size_t bytes)
{
	ssize_t held = vmsplice(self.pipe[1], &(struct iovec){ (void *)start, bytes }, 1, 0);

	check(held > 0, start);
	return held;
}

static void let_go(char *copy, size_t bytes)
{
	check(read(self.pipe[0], copy, bytes) == (ssize_t)bytes, copy);
}

/* Of at most a piece. Returns whether any page is there. */
static bool find_present(char *start, size_t bytes, unsigned char *present)
{
	size_t pages = bytes / PAGE_BYTES;
	uint64_t entries[PIECE_PAGES];
	int pagemap = self.pagemap;
	bool any = false;

	/* mincore() overlooks a page in swap, but a process that changed its user has no other. */
	if (pagemap < 0)
		check(!mincore(start, bytes, present), start);
	else
		check(pread(pagemap, entries, pages * sizeof(*entries),
			    (uintptr_t)start / PAGE_BYTES * sizeof(*entries)) > 0,
		      start);
	for (size_t i = 0; i < pages; i++) {
		present[i] = pagemap < 0 ? present[i] & 1 : !!(entries[i] & PRESENT_OR_SWAPPED);
		any |= present[i];
	}
	return any;
}

/* A page that is left may still be marked as free, or be shared since a fork. A write ends both. */
static void keep(char *start, size_t bytes)
{
	check(!madvise(start, bytes, POPULATE_WRITE), start);
}

static void put_back(char *start, size_t bytes, const char *copy)
{
	unsigned char present[PIECE_PAGES];

	for (size_t at = 0; at < bytes; at += PAGE_BYTES) {
		if (at % PIECE_BYTES == 0)
			find_present(start + at, MIN(bytes - at, PIECE_BYTES), present);
		if (!present[at % PIECE_BYTES / PAGE_BYTES])
			pages_install(start + at, PAGE_BYTES, copy + at, true, true);
	}
}

static bool is_dirty(struct run run)
{
	return run.region->chunks[run.first].flags & CHUNK_DIRTY;
}

/*
 * The copy is made after MADV_FREE, so whoever writes later leaves the page dirty or held, and
 * reclaim spares it. Until the copy is made, the pipe's reference does that. Frees all, or none.
 */
static bool reclaim(char *start, size_t bytes, char *copy)
{
	unsigned char present[PIECE_PAGES];

	for (size_t done = 0, step; done < bytes; done += step) {
		step = hold(start + done, MIN(bytes - done, PIECE_BYTES));
		pages_advise(start + done, step, MADV_FREE);
		let_go(copy + done, step);
		pages_advise(start + done, step, MADV_PAGEOUT);
		if (find_present(start + done, step, present)) {
			put_back(start, done + step, copy);
			return false;
		}
	}
	return true;
}

static bool take_in_place(struct run run, char *copy)
{
	size_t bytes = run_bytes(run);
	char *start = run_start(run);

	/* Or a write could leave the pipe with an old page. A clean chunk is protected already. */
	if (is_dirty(run) && self.may_protect)
		pages_protect(start, bytes);
	else if (is_dirty(run))
		keep(start, bytes);
	/* Nobody has a pin to write a clean chunk. */
	if (!(is_dirty(run) && rings_have(start, bytes)) && reclaim(start, bytes, copy))
		return true;
	for_each_chunk(chunk, run)
		chunk->flags |= CHUNK_DIRTY;
	pages_unprotect(start, bytes);
	keep(start, bytes);
	return false;
}

/* Nobody can come to hold a page that is staged. */
static bool try_to_take(struct run run, char *copy, const char **data)
{
	char *start = run_start(run), *place = self.staging + self.staged_bytes;
	size_t bytes = run_bytes(run), moved = is_dirty(run) ? pages_move(place, start, bytes) : 0;
	bool can_move = moved == bytes || (is_dirty(run) && errno == EBUSY);

	if (moved == bytes && !holders_may_hide(true)) {
		self.staged_bytes += bytes;
		*data = place;
		return true;
	}
	*data = copy;
	if (moved == bytes && reclaim(place, bytes, copy))
		return true;
	if (moved)
		keep(place, moved);
	check(pages_move(start, place, moved) == moved, start);
	if (!can_move)
		return take_in_place(run, copy);
	keep(start, bytes);
	return false;
}

bool take_pages(struct run run, const char **data)
{
	char *start = run_start(run), *copy = copies + self.copied_bytes;
	size_t bytes = run_bytes(run);
	bool gone = true;

	/* A holder of a clean page only reads it, and cannot miss a change that does not come. */
	if (!is_dirty(run) && (run.region->read_only || !holders_may_hide(false))) {
		pages_drop(start, bytes);
		return true;
	}
	self.copied_bytes += bytes;
	pager_readings++;
	if (run.region->read_only) {
		*data = memcpy(copy, start, bytes);
		pages_drop(start, bytes);
	} else {
		/* The first try makes a page that was shared this process's own. */
		gone = try_to_take(run, copy, data);
		gone = gone || try_to_take(run, copy, data);
	}
	pager_readings++;
	return gone;
}

void taking_begin(void)
{
	self.copied_bytes = 0;
	if (self.staged_bytes < BATCH_BYTES)
		return;
	pages_drop(self.staging, self.staged_bytes);
	self.staged_bytes = 0;
}

void taking_drain(void)
{
	syscall(SYS_move_pages, 0, 0L, NULL, &(int){ 0 }, NULL, 0);
}

static bool outlasts_reclaim(char *page)
{
	unsigned char present;

	pages_advise(page, PAGE_BYTES, MADV_FREE);
	pages_advise(page, PAGE_BYTES, MADV_PAGEOUT);
	return find_present(page, PAGE_BYTES, &present);
}

/* Distributions carry both changes back to older kernels, so the version says little. */
static bool kernel_spares_held_pages(char *page)
{
	bool spares;

	pages_install(page, PAGE_BYTES, NULL, true, false);
	spares = !madvise(page, PAGE_BYTES, POPULATE_WRITE);
	hold(page, PAGE_BYTES);
	pages_protect(page, PAGE_BYTES);
	pages_unprotect(page, PAGE_BYTES);
	*(volatile char *)page = 1;
	let_go(copies, PAGE_BYTES);
	self.may_protect = copies[0];
	hold(page, PAGE_BYTES);
	spares &= outlasts_reclaim(page);
	let_go(copies, PAGE_BYTES);
	pages_drop(page, PAGE_BYTES);
	return spares;
}

int taking_start(void)
{
	self = (typeof(self)){ .pipe = { -1, -1 } };
	self.pagemap = descriptor_moved_up(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
	if (pipe2(self.pipe, O_CLOEXEC | O_NONBLOCK))
		return fail("cannot make a pipe: %m; raise 'ulimit -n'");
	for (int i = 0; i < 2; i++)
		self.pipe[i] = descriptor_moved_up(self.pipe[i]);
	fcntl(self.pipe[0], F_SETPIPE_SZ, PIECE_BYTES);
	mounts_start();
	self.staging = pages_map(STAGING_BYTES, 0, true);
	if (!self.staging)
		return -1;
	if (!kernel_spares_held_pages(self.staging))
		return refuse(
			ENOSYS,
			"this kernel does not show which pages it holds for I/O, so data could be lost; update it, to Linux 5.18 or an updated 5.15");
	return 0;
}

void taking_stop(void)
{
	mounts_stop();
	close(self.pagemap);
	close(self.pipe[0]);
	close(self.pipe[1]);
	if (self.staging)
		munmap(self.staging, STAGING_BYTES);
}

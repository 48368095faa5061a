/* SPDX-License-Identifier: MIT */
/*
 * Without privilege, a system call that meets a missing or clean chunk fails with EFAULT. So I/O on
 * a region goes through a local buffer, whole or in pieces, and the faults are taken in memcpy().
 * Unlike pinning, that works for any size at any budget, and while the call blocks.
 */
#ifndef RMAP_BOUNCE_H
#define RMAP_BOUNCE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#define BOUNCE_BYTES ((size_t)256 << 10)

struct bounce {
	/* The data leaves the program. */
	bool is_output;
	/* It takes one call, and as much local memory as it moves. */
	bool is_whole;
	/* As read() or write(), for the piece after @done bytes. A short one is the last. */
	ssize_t (*move)(void *context, char *piece, size_t bytes, size_t done);
	void *context;
	/* The kernel may read the buffer after the call, so it must not be used again. */
	bool is_lent;
};

/* GCC would take a pointer to const for a read of what read() has yet to fill. */
bool address_needs_bounce(uintptr_t start, size_t bytes);
#define needs_bounce(start, bytes) address_needs_bounce((uintptr_t)(start), bytes)
bool vector_needs_bounce(const struct iovec *vector, size_t count);
size_t vector_bytes(const struct iovec *vector, size_t count);
/* Whether a write that could do with pieces is small enough to be made whole all the same. */
bool bounce_affords(size_t bytes);
bool is_appended_to(int fd);
/* Returns the bytes moved, or -1 if the first piece failed. A signal handler may call it. */
ssize_t bounce(const struct bounce *job, const struct iovec *vector, size_t count);

__attribute__((noreturn)) void __chk_fail(void);

/* As glibc's fortified functions check it. */
static inline size_t fitting(size_t bytes, size_t room)
{
	if (bytes > room)
		__chk_fail();
	return bytes;
}

#endif

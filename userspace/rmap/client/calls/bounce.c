// SPDX-License-Identifier: MIT
#include "rmap/client/calls/bounce.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rmap/client/core/region.h"
#include "rmap/client/regions/process.h"

#define SPARES 4
#define AFFORDED_BYTES (64 * MIB)
/* The most that the kernel moves in one call. */
#define CALL_MAX_BYTES (2 * GIB - PAGE_BYTES)

static _Atomic(char *) spares[SPARES];

bool address_needs_bounce(uintptr_t start, size_t bytes)
{
	return table_find((const void *)start, bytes);
}

bool vector_needs_bounce(const struct iovec *vector, size_t count)
{
	if (count > IOV_MAX || !table_find(NULL, SIZE_MAX))
		return false;
	for (size_t i = 0; i < count; i++)
		if (needs_bounce(vector[i].iov_base, vector[i].iov_len))
			return true;
	return needs_bounce(vector, count * sizeof(*vector));
}

size_t vector_bytes(const struct iovec *vector, size_t count)
{
	size_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += MIN(vector[i].iov_len, SSIZE_MAX - bytes);
	return bytes;
}

bool bounce_affords(size_t bytes)
{
	return bytes <= MIN(process.settings.local_bytes, AFFORDED_BYTES);
}

bool is_appended_to(int fd)
{
	int error = errno, flags = fcntl(fd, F_GETFL);

	errno = error;
	return flags >= 0 && flags & O_APPEND;
}

/* Aligned, for O_DIRECT, and mapped past rmap-run's own mmap(). */
static char *take_buffer(size_t bytes)
{
	char *buffer = NULL;

	for (int i = 0; !buffer && bytes == BOUNCE_BYTES && i < SPARES; i++)
		buffer = atomic_exchange(&spares[i], NULL);
	return buffer
		       ?: (char *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1L, 0L);
}

static void give_back(char *buffer, size_t bytes)
{
	for (int i = 0; buffer && bytes == BOUNCE_BYTES && i < SPARES; i++)
		buffer = atomic_exchange(&spares[i], buffer);
	if (buffer)
		munmap(buffer, bytes);
}

struct cursor {
	const struct iovec *at;
	size_t offset;
};

static void copy(struct cursor *cursor, char *piece, size_t bytes, bool into_piece)
{
	while (bytes) {
		char *user = (char *)cursor->at->iov_base + cursor->offset;
		size_t step = MIN(bytes, cursor->at->iov_len - cursor->offset);

		if (step)
			memcpy(into_piece ? piece : user, into_piece ? user : piece, step);
		piece += step;
		bytes -= step;
		cursor->offset += step;
		if (cursor->offset == cursor->at->iov_len)
			*cursor = (struct cursor){ cursor->at + 1, 0 };
	}
}

ssize_t bounce(const struct bounce *job, const struct iovec *vector, size_t count)
{
	size_t total = vector_bytes(vector, count), done = 0, bytes;
	size_t size = job->is_whole ? MIN(MAX(total, BOUNCE_BYTES), CALL_MAX_BYTES) : BOUNCE_BYTES;
	char *piece = take_buffer(size);
	struct cursor cursor = { vector, 0 };
	ssize_t moved;

	if (piece == MAP_FAILED)
		return -1;
	do {
		bytes = MIN(total - done, size);
		if (job->is_output)
			copy(&cursor, piece, bytes, true);
		moved = job->move(job->context, piece, bytes, done);
		if (moved > 0 && !job->is_output)
			copy(&cursor, piece, MIN((size_t)moved, bytes), false);
		done += MAX(moved, 0);
	} while (moved == (ssize_t)bytes && done < total);
	if (job->is_lent)
		munmap(piece, size);
	else
		give_back(piece, size);
	return done ? (ssize_t)done : moved;
}

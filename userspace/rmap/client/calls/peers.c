// SPDX-License-Identifier: MIT
/*
 * Copies from and to another process, as between MPI's ranks. With no privilege, one that meets a
 * chunk which that process does not have at hand fails, and Open MPI then tries it again for ever.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "rmap/client/calls/bounce.h"
#include "rmap/client/core/guard.h"
#include "rmap/client/core/lost.h"
#include "rmap/client/core/next.h"

#define EACH(of) of(process_vm_readv) of(process_vm_writev)
STAND_IN_FRONT_OF(EACH)

struct copy {
	typeof(process_vm_readv) *call;
	pid_t pid;
	const struct iovec *theirs;
	size_t count;
	unsigned long flags;
};

/* What is left of one entry after @done bytes of all; empty at their end. */
static struct iovec theirs_after(const struct copy *copy, size_t done)
{
	for (const struct iovec *at = copy->theirs; at < copy->theirs + copy->count; at++) {
		if (done < at->iov_len)
			return (struct iovec){ (char *)at->iov_base + done, at->iov_len - done };
		done -= at->iov_len;
	}
	return (struct iovec){ 0 };
}

static ssize_t move_piece(void *context, char *piece, size_t bytes, size_t done)
{
	const struct copy *copy = context;
	size_t moved = 0;

	while (moved < bytes) {
		struct iovec theirs = theirs_after(copy, done + moved);
		ssize_t step =
			copy->call(copy->pid, &(struct iovec){ piece + moved, bytes - moved }, 1,
				   &theirs, 1, copy->flags);

		if (step <= 0)
			return moved ? (ssize_t)moved : step;
		moved += step;
	}
	return moved;
}

/* A region's mapping has userfaultfd's flags for both missing and protected pages. */
static bool is_in_their_region(pid_t pid, uintptr_t address)
{
	FILE *maps = fopen(path("/proc/%d/smaps", pid).s, "re");
	bool is_within = false, found = false;
	char line[512], *rest;

	while (maps && !found && fgets(line, sizeof(line), maps)) {
		uintptr_t start = strtoul(line, &rest, 16);

		if (*rest == '-')
			is_within = start <= address && address < strtoul(rest + 1, NULL, 16);
		else if (is_within && strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0)
			found = strstr(line, " um") && strstr(line, " uw");
	}
	if (maps)
		fclose(maps);
	return found;
}

static ssize_t make(struct copy copy, bool is_output, const struct iovec *ours, size_t count)
{
	struct iovec missed;
	ssize_t moved;
	int error;

	if (!own_code && vector_needs_bounce(ours, count))
		moved = bounce(&(struct bounce){ is_output, .move = move_piece, &copy }, ours,
			       count);
	else
		moved = copy.call(copy.pid, ours, count, copy.theirs, copy.count, copy.flags);
	error = errno;
	if (own_code || (moved < 0 ? error != EFAULT : (size_t)moved == vector_bytes(ours, count)))
		return moved;
	missed = theirs_after(&copy, MAX(moved, 0));
	if (missed.iov_len && is_in_their_region(copy.pid, (uintptr_t)missed.iov_base))
		lose("it cannot reach the remote memory of process %d with no privilege; turn off MPI's single copy (CMA), as with OMPI_MCA_btl_vader_single_copy_mechanism=emulated or UCX_RNDV_THRESH=inf, or ask for access to /dev/userfaultfd",
		     copy.pid);
	errno = error;
	return moved;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *ours, unsigned long count,
			 const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
	return make((struct copy){ NEXT(process_vm_readv), pid, theirs, their_count, flags }, false,
		    ours, count);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *ours, unsigned long count,
			  const struct iovec *theirs, unsigned long their_count,
			  unsigned long flags)
{
	return make((struct copy){ NEXT(process_vm_writev), pid, theirs, their_count, flags }, true,
		    ours, count);
}

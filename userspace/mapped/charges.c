// SPDX-License-Identifier: MIT
#include "mapped/charges.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "machine/cgroup.h"

static int by_inode(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int add_cgroup(const char *folder, void *cgroups)
{
	struct stat status;

	if (!stat(folder, &status))
		tsearch((void *)status.st_ino, cgroups, by_inode);
	return 0;
}

static bool has_locked_pages(const char *cgroup)
{
	uint64_t bytes;
	char text[8192];

	return !read_text(cgroup_file(cgroup, "memory.stat").s, text, sizeof(text)) &&
	       find_field(text, "unevictable", &bytes) && bytes;
}

void charges_open(struct charges *charges, const char *cgroup)
{
	*charges = (struct charges){
		.owners_fd = open("/proc/kpagecgroup", O_RDONLY | O_CLOEXEC),
		.flags_fd = has_locked_pages(cgroup)
				    ? open("/proc/kpageflags", O_RDONLY | O_CLOEXEC)
				    : -1,
	};
	cgroup_for_each_folder(cgroup, add_cgroup, &charges->cgroups);
}

static void leave(void *inode)
{
	(void)inode;
}

void charges_close(struct charges *charges)
{
	tdestroy(charges->cgroups, leave);
	close(charges->owners_fd);
	close(charges->flags_fd);
}

static uint64_t entry_of(int table, uint64_t frame)
{
	uint64_t entry;

	return pread(table, &entry, sizeof(entry), frame * sizeof(entry)) > 0 ? entry : 0;
}

bool charges_has(const struct charges *charges, uint64_t frame)
{
	return tfind((void *)entry_of(charges->owners_fd, frame), &charges->cgroups, by_inode);
}

bool charges_has_locked(const struct charges *charges, uint64_t frame)
{
	return charges->flags_fd >= 0 &&
	       entry_of(charges->flags_fd, frame) & 1 << KPF_UNEVICTABLE &&
	       charges_has(charges, frame);
}

static void page_out(int process, struct iovec *range)
{
	if (range->iov_len)
		syscall(SYS_process_madvise, process, range, 1, MADV_PAGEOUT, 0);
	range->iov_len = 0;
}

static bool is_others(const struct charges *charges, const struct page_batch *batch, int page)
{
	return batch->nodes[page] >= 0 && !batch->shared[page] &&
	       !charges_has(charges, batch->frames[page]);
}

void charges_take_over(const struct charges *charges, const struct page_batch *batch)
{
	struct iovec range = { 0 };
	int first = 0, file, process;

	while (first < batch->count && !is_others(charges, batch, first))
		first++;
	if (first == batch->count)
		return;
	process = (int)syscall(SYS_pidfd_open, batch->pid, 0);
	file = mapped_open(batch->file);
	if (file >= 0 && process >= 0) {
		/* Reclaim leaves a page that is dirty. */
		fdatasync(file);
		for (int page = first; page < batch->count; page++) {
			if (!is_others(charges, batch, page))
				continue;
			if (batch->addresses[page] != (char *)range.iov_base + range.iov_len)
				page_out(process, &range);
			if (!range.iov_len)
				range.iov_base = batch->addresses[page];
			range.iov_len += SMALL_PAGE_BYTES;
		}
		page_out(process, &range);
	}
	close(file);
	close(process);
}

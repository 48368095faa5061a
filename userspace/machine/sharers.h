/* SPDX-License-Identifier: MIT */
/* The anonymous and shared pages that a cgroup's processes map, and who else maps them. Needs root.
 */
#ifndef TIEREMU_SHARERS_H
#define TIEREMU_SHARERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define ENTRY_BATCH_PAGES 2048

/* From /proc/PID/pagemap. A page of a file that a private mapping has not copied is left as 0. */
struct entry_batch {
	pid_t pid;
	uint64_t start;
	size_t count;
	uint64_t entries[ENTRY_BATCH_PAGES];
};

/* Leaves out hugetlbfs. Fails once a SIGTERM is pending, since a sparse mapping can take a minute.
 */
int footprint_for_each_batch(const char *cgroup,
			     void (*visit)(const struct entry_batch *batch, void *context),
			     void *context);

/* Starts as zeros. */
struct sharers {
	/* For each frame with several mappings, how many are the cgroup's. Blocks come as needed.
	 */
	uint16_t **blocks;
	int counts_fd;
};

int sharers_open(struct sharers *sharers, const char *cgroup);
void sharers_close(struct sharers *sharers);
/* These take an entry. Whether the kernel counts more mappings of its page than the cgroup has. */
bool sharers_has_outsider(const struct sharers *sharers, uint64_t entry);
/* Whether this is the first call for its page. */
bool sharers_meet(struct sharers *sharers, uint64_t entry);

#endif

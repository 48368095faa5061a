// SPDX-License-Identifier: MIT
#include "rmap/client/core/run_stats.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rmap/client/core/region.h"

static struct rmap_stats own_stats;
struct rmap_stats *stats = &own_stats;

struct run_stats *run_stats_map(void)
{
	static struct run_stats *run_stats;
	const char *file = secure_getenv(RUN_STATS_VARIABLE);
	void *mapped = MAP_FAILED;
	struct stat status;
	int fd;

	if (run_stats || !file)
		return run_stats;
	fd = open(file, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return NULL;
	/* Once rmap-run has gone, the path may name some other process's file. */
	if (!fstat(fd, &status) && status.st_size == sizeof(*run_stats) &&
	    fcntl(fd, F_GET_SEALS) >= 0)
		mapped = mmap(NULL, sizeof(*run_stats), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	run_stats = mapped == MAP_FAILED ? NULL : mapped;
	return run_stats;
}

void run_stats_take_slot(void)
{
	struct run_stats *run_stats =
		stats == &own_stats && !stats->allocations ? run_stats_map() : NULL;
	unsigned long slot = run_stats ? run_stats->taken++ : RUN_STATS_SLOTS;

	if (slot >= RUN_STATS_SLOTS)
		return;
	run_stats->slots[slot].pid = getpid();
	run_stats->slots[slot].stats = own_stats;
	stats = &run_stats->slots[slot].stats;
}

void run_stats_leave_slot(void)
{
	own_stats = (struct rmap_stats){ 0 };
	stats = &own_stats;
}

void run_stats_inherit(const struct rmap_stats *parents)
{
	own_stats.regions = parents->regions;
	own_stats.mapped_bytes = parents->mapped_bytes;
	own_stats.used_bytes = parents->used_bytes;
	own_stats.local_bytes = parents->local_bytes;
	own_stats.pinned_bytes = parents->pinned_bytes;
	own_stats.metadata_bytes = parents->metadata_bytes;
}

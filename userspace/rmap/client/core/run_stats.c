// SPDX-License-Identifier: MIT
#include "rmap/client/core/run_stats.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rmap/client/core/region.h"

static struct rmap_stats own_stats;
struct rmap_stats *stats = &own_stats;

struct rmap_board *board_of_run(void)
{
	static struct rmap_board *board;
	const char *file = secure_getenv(RMAP_BOARD_VARIABLE);
	void *mapped = MAP_FAILED;
	struct stat status;
	int fd;

	if (board || !file)
		return board;
	fd = open(file, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return NULL;
	/* Once rmap-run has gone, the path may name some other process's file. */
	if (!fstat(fd, &status) && status.st_size == sizeof(*board) && fcntl(fd, F_GET_SEALS) >= 0)
		mapped = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	board = mapped == MAP_FAILED ? NULL : mapped;
	return board;
}

void board_take_seat(void)
{
	struct rmap_board *board =
		stats == &own_stats && !stats->allocations ? board_of_run() : NULL;
	unsigned long seat = board ? board->taken++ : RMAP_BOARD_SEATS;

	if (seat >= RMAP_BOARD_SEATS)
		return;
	board->seats[seat].pid = getpid();
	board->seats[seat].stats = own_stats;
	stats = &board->seats[seat].stats;
}

void board_leave_seat(void)
{
	own_stats = (struct rmap_stats){ 0 };
	stats = &own_stats;
}

void board_inherit(const struct rmap_stats *parents)
{
	own_stats.regions = parents->regions;
	own_stats.mapped_bytes = parents->mapped_bytes;
	own_stats.used_bytes = parents->used_bytes;
	own_stats.local_bytes = parents->local_bytes;
	own_stats.pinned_bytes = parents->pinned_bytes;
	own_stats.metadata_bytes = parents->metadata_bytes;
}

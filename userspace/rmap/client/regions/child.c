// SPDX-License-Identifier: MIT
#include "rmap/client/regions/child.h"

#include <sys/mman.h>

#include "rmap/client/core/lost.h"
#include "rmap/client/core/run_stats.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/client/pager/pager.h"
#include "rmap/client/pager/transfer.h"
#include "rmap/client/regions/process.h"
#include "rmap/wire/patience.h"
#include "rmap/wire/refuse.h"

static struct {
	/* The parent connects, so that the copies last just as long as someone has the sockets. */
	struct servers servers;
	/* The parent's lie in memory that it goes on changing. */
	struct rmap_stats stats;
	/* Empty if all went well. */
	struct line failure;
} child;

#define for_each_remote_region(each)                                      \
	for (struct region * (each) = table_find(NULL, SIZE_MAX); (each); \
	     (each) = table_find((each)->base + (each)->bytes, SIZE_MAX)) \
		if (!(each)->plain)

/* Not pager_help(), which would start more. */
static void finish_transfers(void)
{
	struct patience patience = { 0 };

	while (transfers_busy(NULL))
		if (!transfers_progress())
			patience_wait(&patience, -1);
}

void child_prepare(void)
{
	pager_lock();
	finish_transfers();
	child.stats = *stats;
	child.failure = (struct line){ "" };
	if (servers_copy_for_child(&process.servers, &child.servers, &process.settings))
		child.failure = printable(last_error());
	/* For this fork alone. After one that runs no handlers, evicted chunks would be zeros. */
	for_each_remote_region(region) madvise(region->base, region->bytes, MADV_DOFORK);
}

void child_let_go(void)
{
	for_each_remote_region(region) madvise(region->base, region->bytes, MADV_DONTFORK);
	servers_hang_up(&child.servers);
	pager_unlock();
}

/* fork() has lifted their protection. One call takes all from one dirty chunk to the next. */
static void protect_clean_chunks(struct region *region)
{
	size_t left = region->local_bytes >> region->chunk_shift;
	struct run clean = { region, 0, 0 };

	for (size_t i = 0; left; i++) {
		uint8_t flags = region->chunks[i].flags;

		if (!(flags & CHUNK_LOCAL))
			continue;
		left--;
		if (!(flags & CHUNK_DIRTY)) {
			clean.first = clean.count ? clean.first : i;
			clean.count = i + 1 - clean.first;
		}
		if (clean.count && (flags & CHUNK_DIRTY || !left)) {
			pages_protect(run_start(clean), run_bytes(clean));
			clean.count = 0;
		}
	}
}

__attribute__((noreturn)) static void abandon(const char *cause)
{
	lose("a forked child cannot have its parent's remote memory: %s", cause);
}

static void join(void)
{
	run_stats_take_slot();
	if (servers_join(&process.servers))
		abandon(last_error());
}

void child_take_over(void)
{
	struct run_stats *run_stats = run_stats_map();
	int uffd;

	lost_flag = run_stats ? &run_stats->child_is_lost : NULL;
	if (child.failure.s[0])
		abandon(child.failure.s);
	run_stats_inherit(&child.stats);
	process.servers = child.servers;
	uffd = process_open_kernel();
	if (uffd < 0)
		abandon(last_error());
	for_each_remote_region(region)
	{
		if (pages_register(region->base, region->bytes))
			abandon(last_error());
		protect_clean_chunks(region);
	}
	/* Most children only call exec(), and need no endpoint and no worker. */
	process_start_threads(uffd, join);
}

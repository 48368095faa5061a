// SPDX-License-Identifier: MIT
#include "tiering/exchange.h"

#include <fcntl.h>
#include <numaif.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/job.h"

#define PAGE_BYTES 4096
#define RENEW_NS (100 * NS_PER_MS)
/* It rests for so many times as long as it took to queue the blocks. */
#define RENEW_PAUSE 50
/* The job may fill the room that was made for a batch, and so pass its cap by this part of it. */
#define BATCHES_IN_CAP 200
#define MIN_BATCH_PAGES 16
/* One step looks at no more pages, however few of them it can move. */
#define MAX_LOOKED_PAGES (16 * MAX_MOVED_PAGES)
#define REST_PROBES 8
/* In /proc/PID/pagemap. The second is for files and shared memory. */
#define PRESENT (1ULL << 63)
#define NOT_PRIVATE (1ULL << 61)

/* Pages of one process, on their way to the other tier. */
struct batch {
	pid_t pid;
	int pagemap;
	int count;
	void *pages[MAX_MOVED_PAGES];
	struct block *blocks[MAX_MOVED_PAGES];
};

/* A number that is used again, or a process that has left the job, is not ours to move. */
static bool is_in_job(pid_t pid, void *exchange)
{
	struct path cgroup;

	return !cgroup_of_pid(pid, &cgroup) &&
	       cgroup_within(cgroup.s, ((struct exchange *)exchange)->cgroup.s);
}

/* Takes up to @most more of the block's addresses. Page cache outlives the job, and so stays. */
static int gather(const struct exchange *exchange, struct batch *batch, struct block *block,
		  int most)
{
	const struct idset *from =
		block->remote ? &exchange->tiers->remote_nodes : &exchange->tiers->local_nodes;
	int count = MIN((uint64_t)most, (block->end - block->cursor) / PAGE_BYTES), found = 0;
	uint64_t entries[MAX_MOVED_PAGES] = { 0 };
	void *pages[MAX_MOVED_PAGES];
	int nodes[MAX_MOVED_PAGES];

	if (pread(batch->pagemap, entries, count * sizeof(*entries),
		  block->cursor / PAGE_BYTES * sizeof(*entries)) > 0)
		for (int i = 0; i < count; i++)
			if ((entries[i] & (PRESENT | NOT_PRIVATE)) == PRESENT)
				pages[found++] = (char *)block->cursor + (size_t)i * PAGE_BYTES;
	block->cursor += (uint64_t)count * PAGE_BYTES;
	if (!found || move_pages(batch->pid, found, pages, NULL, nodes, 0))
		return count;
	for (int i = 0; i < found; i++) {
		if (nodes[i] >= 0 && idset_has(from, nodes[i])) {
			batch->blocks[batch->count] = block;
			batch->pages[batch->count++] = pages[i];
		}
	}
	return count;
}

/* Remote nodes take turns, as under first touch. Of the local ones, that with the most room. */
static int target_node(struct exchange *exchange, bool demotes)
{
	const struct tiers *tiers = exchange->tiers;
	int *last = &exchange->last_remote_node, best = -1;
	uint64_t most = 0;

	if (demotes) {
		*last = idset_next(&tiers->remote_nodes, *last);
		return *last = *last < 0 ? idset_next(&tiers->remote_nodes, -1) : *last;
	}
	idset_for_each(node, &tiers->local_nodes) {
		struct idset one = idset_of(node);
		uint64_t bytes = memory_of_nodes(&one, "MemFree");

		if (bytes >= most) {
			most = bytes;
			best = node;
		}
	}
	return best;
}

static void move_batch(struct exchange *exchange, struct batch *batch, bool demotes)
{
	int node = target_node(exchange, demotes), targets[MAX_MOVED_PAGES], nodes[MAX_MOVED_PAGES];

	for (int i = 0; i < batch->count; i++)
		targets[i] = node;
	/* A call that fails part way says nothing of where the pages are. */
	move_pages(batch->pid, batch->count, batch->pages, targets, nodes, MPOL_MF_MOVE);
	if (move_pages(batch->pid, batch->count, batch->pages, NULL, nodes, 0))
		return;
	for (int i = 0; i < batch->count; i++) {
		if (nodes[i] == node) {
			exchange->unbooked[demotes]++;
			*(demotes ? &exchange->moved.demoted : &exchange->moved.promoted) +=
				PAGE_BYTES;
		} else if (nodes[i] >= 0) {
			exchange->refused_bytes += PAGE_BYTES;
			batch->blocks[i]->rest = REST_PROBES;
		}
	}
}

/* Up to @most pages: of the hottest remote blocks, or else of those that are colder than @hot. */
static void move_pages_of_blocks(struct exchange *exchange, const struct block *hot, int most)
{
	struct batch batch = { .pagemap = -1 };

	for (int looked = 0; batch.count < most && looked < MAX_LOOKED_PAGES;) {
		struct block *block = hot ? ranking_colder(&exchange->ranking, hot)
					  : ranking_hottest(&exchange->ranking);

		if (!block || (batch.pid && block->pid != batch.pid))
			break;
		if (!batch.pid) {
			batch.pid = block->pid;
			batch.pagemap =
				open(path("/proc/%d/pagemap", batch.pid).s, O_RDONLY | O_CLOEXEC);
		}
		looked += gather(exchange, &batch, block, most - batch.count);
	}
	if (batch.pagemap >= 0)
		close(batch.pagemap);
	if (batch.count && is_in_job(batch.pid, exchange))
		move_batch(exchange, &batch, hot);
}

/* Both in pages. The cap is read each time, since 'set' may have lowered it. */
struct room {
	int64_t cap;
	/* Fewer than none if the job is past its cap. */
	int64_t left;
};

static struct room read_room(const struct exchange *exchange)
{
	struct job_stats stats;
	struct limits limits;
	int64_t cap;

	if (job_read_limits(exchange->job, &limits) || job_read_stats(exchange->job, &stats))
		return (struct room){ 0 };
	cap = limits.local_bytes / PAGE_BYTES;
	return (struct room){ cap, cap - (int64_t)(stats.capped_bytes / PAGE_BYTES) };
}

/* Returns how long the link is still busy with the moves before those. */
static uint64_t book_on_link(struct exchange *exchange)
{
	uint64_t wait_ns = 0;

	for (int demoted = 0; demoted <= 1; demoted++) {
		int us = exchange->unbooked[demoted]
				 ? ioctl(exchange->heat_fd, demoted ? HEAT_DEMOTED : HEAT_PROMOTED,
					 exchange->unbooked[demoted])
				 : 0;

		if (us > 0)
			wait_ns = MAX(wait_ns, us * NS_PER_US);
		else
			exchange->unbooked[demoted] = 0;
	}
	return wait_ns;
}

/* Returns whether there may be more to do. It demotes first, so that the cap holds throughout. */
static bool swap_batch(struct exchange *exchange)
{
	const struct block *hot = ranking_hottest(&exchange->ranking);
	struct room room = hot ? read_room(exchange) : (struct room){ 0 };
	int64_t most = MIN(MAX(room.cap / BATCHES_IN_CAP, MIN_BATCH_PAGES), MAX_MOVED_PAGES);

	if (!room.cap || (room.left < MIN_BATCH_PAGES && !ranking_colder(&exchange->ranking, hot)))
		return false;
	if (room.left < most) {
		move_pages_of_blocks(exchange, hot, MIN(most - room.left, MAX_MOVED_PAGES));
		room = read_room(exchange);
	}
	if (room.left > 0)
		move_pages_of_blocks(exchange, NULL, MIN(room.left, most));
	return true;
}

uint64_t exchange_step(struct exchange *exchange)
{
	uint64_t now = now_ns(), link_ns, pages;

	if (now < exchange->next_ns)
		return exchange->next_ns;
	link_ns = book_on_link(exchange);
	if (link_ns)
		return exchange->next_ns = now + link_ns;
	if (now >= exchange->renew_ns) {
		ranking_renew(&exchange->ranking, is_in_job, exchange);
		exchange->renew_ns = now + MAX(RENEW_NS, RENEW_PAUSE * (now_ns() - now));
	}
	if (!swap_batch(exchange))
		return exchange->next_ns = exchange->renew_ns;
	pages = MAX(exchange->unbooked[0], exchange->unbooked[1]);
	book_on_link(exchange);
	return exchange->next_ns = now + pages * PAGE_BYTES * NS_PER_S / exchange->bytes_per_s;
}

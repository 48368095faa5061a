// SPDX-License-Identifier: MIT
#include "rmap/client/pager/transfer.h"

#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <rdma/fi_errno.h>

#include "rmap/client/core/lost.h"
#include "rmap/client/core/slab.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/client/pager/cache.h"

/* A chunk larger than a piece takes several requests. */
struct transfer {
	TAILQ_ENTRY(transfer) link;
	struct run run;
	const char *data;
	bool is_store, writable, is_ahead;
	size_t begun_bytes, ended_bytes;
};

struct lane {
	/* NULL while it is free. */
	struct transfer *transfer;
	struct server *server;
	/* Of its piece, in the transfer. */
	size_t offset;
	uint64_t begun_ns;
	/* libfabric may ask for either call again. */
	bool awaited, sent;
	struct operation send, reply;
};

static struct {
	struct servers *servers;
	struct slab slab;
	TAILQ_HEAD(, transfer) all;
	/* The first that has pieces with no lane yet. So have all after it. */
	struct transfer *waiting;
	struct lane lanes[LANES];
	int free_lanes;
	size_t fetching_bytes;
	uint64_t tag;
} self;

void transfers_start(struct servers *servers)
{
	self = (typeof(self)){ .servers = servers, .free_lanes = LANES, .tag = random_word() };
	self.slab.object_bytes = sizeof(struct transfer);
	TAILQ_INIT(&self.all);
}

bool transfers_have_lane(int spare)
{
	return !self.waiting && self.free_lanes > spare;
}

size_t transfers_fetching_bytes(void)
{
	return self.fetching_bytes;
}

bool transfers_busy(const struct run *run)
{
	const struct transfer *transfer;

	TAILQ_FOREACH(transfer, &self.all, link) {
		const struct run *other = &transfer->run;

		if (!run ||
		    (other->region == run->region && other->first < run->first + run->count &&
		     run->first < other->first + other->count))
			return true;
	}
	return false;
}

static void check(const struct lane *lane, int error)
{
	if (error)
		lose("the memory server %s is lost: %s; see that server's messages",
		     lane->server->name.s, fabric_error(error));
}

static bool was_taken(const struct lane *lane, int error)
{
	check(lane, error == -FI_EAGAIN ? 0 : error);
	return !error;
}

static void post(struct lane *lane)
{
	struct fabric *fabric = &self.servers->fabric;
	int number = lane - self.lanes;
	size_t size = sizeof(struct request) +
		      (lane->transfer->is_store ? fabric->buffers[number].request.bytes : 0);

	if (!lane->awaited)
		lane->awaited = was_taken(lane, fabric_await_reply(fabric, number, &lane->reply));
	if (lane->awaited && !lane->sent)
		lane->sent = was_taken(lane, fabric_send_request(fabric, lane->server->address,
								 number, size, &lane->send));
}

static void begin_piece(struct lane *lane, struct transfer *transfer)
{
	struct lane_buffer *buffer = &self.servers->fabric.buffers[lane - self.lanes];
	struct run run = transfer->run;
	char *start = run_start(run) + transfer->begun_bytes;
	size_t bytes = MIN(run_bytes(run) - transfer->begun_bytes, PIECE_BYTES);
	uint64_t offset = start - run.region->base;
	const struct part *part = layout_locate(&run.region->layout, &offset);

	*lane = (struct lane){ .transfer = transfer,
			       .server = &self.servers->each[part->server],
			       .offset = transfer->begun_bytes,
			       .begun_ns = now_ns() };
	self.free_lanes--;
	self.tag += UINT64_C(1) << 16;
	lane->server->requests++;
	buffer->request = (struct request){
		lane->server->key, self.tag, offset,
		part->handle,	   bytes,    transfer->is_store ? REQUEST_PUT : REQUEST_GET
	};
	if (transfer->is_store)
		memcpy(buffer->data, transfer->data + transfer->begun_bytes, bytes);
	transfer->begun_bytes += bytes;
	post(lane);
	server_rouse(lane->server, lane->begun_ns);
}

/* The lowest lanes first, since their buffers are the likeliest to be in the CPU's cache. */
static void begin_pieces(void)
{
	for (struct lane *lane = self.lanes; self.waiting && lane < self.lanes + LANES; lane++) {
		struct transfer *transfer = self.waiting;

		if (lane->transfer)
			continue;
		begin_piece(lane, transfer);
		if (transfer->begun_bytes == run_bytes(transfer->run))
			self.waiting = TAILQ_NEXT(transfer, link);
	}
}

static void add(struct transfer wish, uint8_t flags)
{
	struct transfer *transfer = slab_take(&self.slab);

	*transfer = wish;
	for_each_chunk(chunk, wish.run)
		chunk->flags |= flags;
	TAILQ_INSERT_TAIL(&self.all, transfer, link);
	self.waiting = self.waiting ?: transfer;
	begin_pieces();
}

void transfer_fetch(struct run run, bool writable, bool is_ahead)
{
	self.fetching_bytes += run_bytes(run);
	add((struct transfer){ .run = run, .writable = writable, .is_ahead = is_ahead },
	    CHUNK_FETCHING | (writable ? CHUNK_DIRTY : 0));
}

void transfer_store(struct run run, const char *data)
{
	add((struct transfer){ .run = run, .data = data, .is_store = true },
	    CHUNK_STORING | CHUNK_STORED);
}

static void end_transfer(struct transfer *transfer)
{
	struct run run = transfer->run;

	for_each_chunk(chunk, run)
		chunk->flags ^= transfer->is_store ? CHUNK_STORING : CHUNK_FETCHING | CHUNK_LOCAL;
	if (!transfer->is_store) {
		self.fetching_bytes -= run_bytes(run);
		cache_admit(run);
		if (run_bytes(run) > PIECE_BYTES)
			pages_wake(run_start(run), run_bytes(run));
	}
	TAILQ_REMOVE(&self.all, transfer, link);
	slab_return(&self.slab, transfer);
}

static void end_piece(struct lane *lane, uint64_t now)
{
	const struct lane_buffer *buffer = &self.servers->fabric.buffers[lane - self.lanes];
	struct transfer *transfer = lane->transfer;
	size_t bytes = buffer->request.bytes, got = lane->reply.bytes;

	check(lane, lane->reply.error);
	/* No data stands for zeros, but a region's maker asks only for what it has stored. */
	if (transfer->is_store ? got != 0 : got != bytes && (got || !transfer->run.region->opened))
		lose("the memory server %s could not %s a chunk; check that its machine has the memory that it offers, and that --size leaves room for what changes after a fork",
		     lane->server->name.s, transfer->is_store ? "keep" : "give back");
	lane->server->replies++;
	lane->server->requests--;
	server_replied(lane->server, now);
	if (transfer->is_store) {
		stats->stored_bytes += bytes;
	} else {
		stats->fetches++;
		stats->fetch_ns += now - lane->begun_ns;
		stats->fetched_bytes += got;
		stats->prefetched_bytes += transfer->is_ahead ? got : 0;
		pages_install(run_start(transfer->run) + lane->offset, bytes,
			      got ? buffer->data : NULL, transfer->writable,
			      bytes == run_bytes(transfer->run));
	}
	lane->transfer = NULL;
	self.free_lanes++;
	transfer->ended_bytes += bytes;
	if (transfer->ended_bytes == run_bytes(transfer->run))
		end_transfer(transfer);
}

bool transfers_progress(void)
{
	bool moved;
	uint64_t now;

	if (self.free_lanes == LANES)
		return false;
	moved = fabric_progress(&self.servers->fabric);
	now = now_ns();
	for (struct lane *lane = self.lanes; lane < self.lanes + LANES; lane++) {
		if (!lane->transfer)
			continue;
		post(lane);
		check(lane, lane->send.error);
		if (lane->sent && !lane->send.under_way && !lane->reply.under_way)
			end_piece(lane, now);
		else
			server_rouse(lane->server, now);
	}
	begin_pieces();
	return moved;
}

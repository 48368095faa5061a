// SPDX-License-Identifier: MIT
#include "rmap/server/worker.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <rdma/fi_errno.h>

#include "base/error.h"
#include "rmap/wire/fabric.h"
#include "rmap/wire/patience.h"

enum stage {
	STAGE_IDLE,
	STAGE_RECEIVING,
	STAGE_SERVED,
	STAGE_REPLYING
};

struct worker {
	const struct session *session;
	struct ledger *ledger;
	struct fabric fabric;
	fi_addr_t client;
	bool has_served;
	struct {
		enum stage stage;
		struct operation operation;
		size_t reply_bytes;
	} lanes[LANES];
};

static bool started(int error)
{
	if (!error || error == -FI_EAGAIN)
		return !error;
	/* The server then hangs up, and the client names it. */
	record_error("a client's worker ends: %s", fabric_error(error));
	_exit(report_error(EXIT_FAILURE));
}

static enum stage serve(struct worker *worker, int lane)
{
	const struct operation *received = &worker->lanes[lane].operation;
	struct lane_buffer *buffer = &worker->fabric.buffers[lane];
	ssize_t bytes = -1;

	if (!received->error)
		bytes = session_serve(worker->session, worker->ledger, &buffer->request,
				      received->bytes, buffer->data);
	if (bytes < 0)
		return STAGE_IDLE;
	if (!worker->has_served)
		fabric_unlink(&worker->fabric);
	worker->has_served = true;
	worker->lanes[lane].reply_bytes = bytes;
	return STAGE_SERVED;
}

/* Returns whether the lane waits for a request. */
static bool advance(struct worker *worker, int lane)
{
	struct operation *operation = &worker->lanes[lane].operation;
	enum stage *stage = &worker->lanes[lane].stage;

	if (operation->under_way)
		return *stage == STAGE_RECEIVING;
	if (*stage == STAGE_RECEIVING)
		*stage = serve(worker, lane);
	if (*stage == STAGE_SERVED) {
		if (started(fabric_send_reply(&worker->fabric, worker->client, lane,
					      worker->lanes[lane].reply_bytes, operation)))
			*stage = STAGE_REPLYING;
		return false;
	}
	*stage = started(fabric_await_request(&worker->fabric, lane, operation)) ? STAGE_RECEIVING
										 : STAGE_IDLE;
	return *stage == STAGE_RECEIVING;
}

__attribute__((noreturn)) static void serve_for_ever(struct worker *worker, int bell)
{
	struct patience patience = { 0 };
	eventfd_t rings;

	for (int first = 0;;) {
		bool idle = true;

		if (fabric_progress(&worker->fabric))
			patience.since_ns = 0;
		/* In the order that the requests came, which is nearly always that of the lanes. */
		for (int i = 0, start = first; i < LANES; i++) {
			int lane = (start + i) % LANES;

			if (worker->lanes[lane].stage == STAGE_RECEIVING &&
			    !worker->lanes[lane].operation.under_way)
				first = lane + 1;
			idle &= advance(worker, lane);
		}
		if (patience_wait(&patience, -1) < AWAKE_NS || !idle)
			continue;
		poll(&(struct pollfd){ .fd = bell, .events = POLLIN }, 1, -1);
		eventfd_read(bell, &rings);
		patience.since_ns = 0;
	}
}

void worker_run(const struct session *session, const struct service *service,
		const struct message *join, int socket, int bell)
{
	struct worker worker = { .session = session, .ledger = service->store.ledger };
	struct message answer = { .kind = ANSWER_DONE, .handle = session->key };

	if (fabric_open(&worker.fabric, service->provider, place_of_socket(socket, false).host) ||
	    fabric_add_peer(&worker.fabric, join, &worker.client) ||
	    fabric_put_address(&worker.fabric, &answer))
		answer = session_refusal();
	if (message_send(socket, &answer) || answer.kind != ANSWER_DONE)
		_exit(EXIT_FAILURE);
	close(socket);
	serve_for_ever(&worker, bell);
}

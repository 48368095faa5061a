// SPDX-License-Identifier: MIT
/* PROVIDER SIZE: the pages a second that libfabric alone moves from one process to another. */
#include <sched.h>
#include <sys/socket.h>
#include <rdma/fi_errno.h>

#include "cases.h"
#include "rmap/wire/fabric.h"

static struct fabric fabric;
static fi_addr_t peer;

static void meet(const char *provider, int socket)
{
	struct message address = { 0 };

	MUST(!fabric_open(&fabric, provider, "127.0.0.1") &&
	     !fabric_put_address(&fabric, &address));
	MUST(write(socket, &address, sizeof(address)) == sizeof(address));
	MUST(read(socket, &address, sizeof(address)) == sizeof(address));
	MUST(!fabric_add_peer(&fabric, &address, &peer));
}

/* With rMap's sizes and its number of messages under way, but from and to buffers that stay hot. */
static void move(bool sends, size_t pieces)
{
	static struct operation operations[LANES];

	for (bool busy = true; busy || pieces;) {
		busy = false;
		for (int lane = 0; lane < LANES; lane++) {
			struct operation *one = &operations[lane];

			fabric.buffers[lane].request =
				(struct request){ .bytes = PIECE_BYTES, .kind = REQUEST_GET };
			if (pieces && !one->under_way)
				pieces -= !(sends ? fabric_send_reply(&fabric, peer, lane,
								      PIECE_BYTES, one)
						  : fabric_await_reply(&fabric, lane, one));
			MUST(!one->error);
			busy |= one->under_way;
		}
		if (!fabric_progress(&fabric))
			sched_yield();
	}
}

int main(int argc, char **argv)
{
	size_t pieces = size_from(argc == 3 ? argv[2] : NULL) / PIECE_BYTES;
	uint64_t start;
	int ends[2];
	pid_t sender;

	MUST(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	sender = fork();
	meet(argv[1], ends[!sender]);
	move(!sender, 4 * (size_t)LANES);
	start = now_ns();
	move(!sender, pieces);
	if (sender)
		printf("%.0f\n", pieces * (1e9 * PIECE_BYTES / PAGE) / (now_ns() - start));
	MUST(write(ends[!sender], "", 1) == 1 && read(ends[!sender], &start, 1) == 1);
	fabric_close(&fabric);
	return sender ? status_of(sender) : 0;
}

// SPDX-License-Identifier: MIT
#include "rmap/client/pager/watchdog.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <linux/close_range.h>
#include <unistd.h>

#include "rmap/client/core/guard.h"
#include "rmap/client/core/lost.h"
#include "rmap/client/core/servers.h"
#include "rmap/client/kernel/taking.h"
#include "rmap/client/pager/pager.h"

#define TICK_MS 100

static struct {
	struct servers *servers;
	int uffd;
	sem_t ready;
	unsigned long readings;
	uint64_t reading_ns;
} watch;

static bool is_watched(int fd)
{
	for (int i = 0; i < watch.servers->count; i++)
		if (fd == watch.servers->each[i].socket)
			return true;
	return fd == watch.uffd || fd == STDERR_FILENO;
}

/*
 * Were the last descriptor of the userfaultfd closed, as by a program that closes all, evicted
 * chunks would read as zeros. So this thread has a table of its own, with only what it needs.
 */
static void keep_own_descriptors(void)
{
	int last = watch.uffd;

	for (int i = 0; i < watch.servers->count; i++)
		last = MAX(last, watch.servers->each[i].socket);
	if (syscall(SYS_close_range, last + 1, ~0U, CLOSE_RANGE_UNSHARE))
		return;
	for (int fd = 0; fd < last; fd++)
		if (!is_watched(fd))
			close(fd);
}

/* A child that has not touched its parent's regions may outlive their servers. */
static bool has_regions(void)
{
	return __atomic_load_n(&stats->regions, __ATOMIC_RELAXED) && !pager_is_dormant();
}

__attribute__((noreturn)) static void blame_silence(const struct server *server)
{
	lose("the memory server %s has not answered for %s; check it, its network and that the program leaves descriptors that it did not open, or raise the timeout",
	     server->name.s, time_text(watch.servers->timeout_ns).s);
}

/* For each tick. A pager that meets a missing page waits for itself. */
static void watch_pager(void)
{
	unsigned long readings = pager_readings;

	if (readings % 2 == 0 || readings != watch.readings)
		watch.reading_ns = 0;
	else if ((watch.reading_ns += TICK_MS * NS_PER_MS) >= watch.servers->timeout_ns)
		lose("a page of a region was dropped behind rMap's back; do not give one to madvise()");
	watch.readings = readings;
}

static void *keep_watch(void *unused)
{
	const struct servers *servers = watch.servers;
	struct pollfd sockets[SERVERS_MAX + 1], *faults = sockets + servers->count;
	unsigned long replies[SERVERS_MAX] = { 0 };
	/* In ticks and not by the clock, so that a program that was suspended blames nobody. */
	uint64_t silence_ns[SERVERS_MAX] = { 0 };

	own_code = true;
	pthread_setname_np(pthread_self(), "rmap-watchdog");
	keep_own_descriptors();
	for (int i = 0; i < servers->count; i++)
		sockets[i] = (struct pollfd){ .fd = servers->each[i].socket, .events = POLLRDHUP };
	/* A child may close all its descriptors before exec(), so the pager's copy is no use here.
	 */
	*faults = (struct pollfd){ .fd = pager_is_dormant() ? watch.uffd : -1, .events = POLLIN };
	sem_post(&watch.ready);
	for (;;) {
		/* With nothing to lose, the program goes on, and its next allocation fails. */
		if (poll(sockets, servers->count + 1, TICK_MS) > 0 && !faults->revents &&
		    !has_regions())
			poll(NULL, 0, TICK_MS);
		if (faults->revents) {
			faults->fd = -1;
			pager_rouse();
		}
		watch_pager();
		for (int i = 0; i < servers->count; i++) {
			const struct server *server = &servers->each[i];

			if (sockets[i].revents && has_regions())
				lose("the memory server %s has gone, and this program's remote memory with it; see that server's messages",
				     server->name.s);
			if (!server->requests || replies[i] != server->replies)
				silence_ns[i] = 0;
			else if ((silence_ns[i] += TICK_MS * NS_PER_MS) >= servers->timeout_ns)
				blame_silence(server);
			replies[i] = server->replies;
		}
	}
	return unused;
}

int watchdog_start(struct servers *servers, int uffd)
{
	watch = (typeof(watch)){ .servers = servers, .uffd = uffd };
	pager_readings = 0;
	sem_init(&watch.ready, 0, 0);
	if (start_thread(keep_watch))
		return -1;
	return TEMP_FAILURE_RETRY(sem_wait(&watch.ready));
}

// SPDX-License-Identifier: MIT
#include "rmap/client/pager/pager.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "rmap/client/core/guard.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/client/pager/ahead.h"
#include "rmap/client/pager/exchange.h"
#include "rmap/client/pager/transfer.h"
#include "rmap/wire/patience.h"
#include "rmap/wire/refuse.h"

#define FAULTS_MAX 1024

static struct {
	pthread_mutex_t lock;
	/* A caller waits for the lock, and rings the bell when it is done. */
	atomic_bool wanted;
	int uffd, bell;
	void (*_Atomic first)(void);
	sem_t roused;
	struct patience patience;
	/* Those that wait for a lane, for room, or for their chunk's store to end. */
	struct fault faults[FAULTS_MAX];
	size_t fault_count;
	bool newest_first;
} self = { .bell = -1 };

static bool take_faults(void)
{
	struct fault *new = self.faults + self.fault_count;
	size_t room = FAULTS_MAX - self.fault_count,
	       count = room ? pages_read_faults(new, room) : 0;

	self.fault_count += count;
	stats->faults += count;
	for (const struct fault *fault = new; fault < new + count; fault++) {
		struct region *region = table_find(fault->address, 1);
		size_t index = region ? run_over(region, fault->address, 1).first : 0;

		if (!region || region->plain || region->chunks[index].flags & CHUNK_LOCAL)
			continue;
		stats->major_faults += chunk_has_data(region, &region->chunks[index]);
		ahead_note(region, index, fault->is_write);
	}
	return count;
}

/* Returns whether the thread is woken, or will be by the end of a fetch. */
static bool serve(const struct fault *fault)
{
	struct region *region = table_find(fault->address, 1);
	struct chunk *chunk;
	struct run one;
	bool is_changed;

	if (!region || region->plain) {
		pages_wake(fault->address, PAGE_BYTES);
		return true;
	}
	one = run_over(region, fault->address, 1);
	chunk = &region->chunks[one.first];
	if (chunk_is_away(chunk))
		return exchange_bring(one, fault->is_write && !region->read_only, false);
	if (!(chunk->flags & CHUNK_LOCAL))
		return chunk->flags & CHUNK_FETCHING;
	/*
	 * Most likely another thread's fault has brought it. Else the program has dropped the page.
	 */
	is_changed = (!fault->is_protection && pages_mend(fault->address)) || fault->is_write;
	if (is_changed && !region->read_only)
		exchange_make_writable(one);
	else
		pages_wake(fault->address, PAGE_BYTES);
	return true;
}

/*
 * From each end in turn. In strict order, many threads that each need two chunks at once could all
 * lose the first before they got the second, for ever.
 */
static void serve_faults(void)
{
	size_t count = self.fault_count, left = 0;
	bool served = false;

	for (size_t i = 0; i < count; i++) {
		struct fault *fault = &self.faults[self.newest_first ? count - 1 - i : i];

		if (serve(fault)) {
			fault->address = NULL;
			served = true;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (self.faults[i].address)
			self.faults[left++] = self.faults[i];
	self.fault_count = left;
	self.newest_first ^= served;
}

/* Returns whether anything happened. */
static bool work(void)
{
	bool moved = transfers_progress();

	moved |= take_faults();
	serve_faults();
	ahead_fetch();
	exchange_keep_room();
	return moved;
}

static void take_lock(void)
{
	pthread_mutex_lock(&self.lock);
	if (!self.first)
		return;
	self.first();
	self.first = NULL;
	pager_rouse();
}

static void *serve_for_ever(void *unused)
{
	struct pollfd waits[] = { { self.bell, POLLIN, 0 }, { self.uffd, POLLIN, 0 } };
	struct patience patience = { 0 };
	eventfd_t rings;

	own_code = true;
	pthread_setname_np(pthread_self(), "rmap-pager");
	TEMP_FAILURE_RETRY(sem_wait(&self.roused));
	for (;;) {
		bool moved, busy, wanted;

		take_lock();
		moved = work();
		busy = self.fault_count || transfers_busy(NULL);
		pthread_mutex_unlock(&self.lock);
		wanted = self.wanted;
		if (moved || !busy)
			patience.since_ns = 0;
		if (busy && !wanted) {
			if (!moved)
				patience_wait(&patience, self.uffd);
			continue;
		}
		if (poll(waits, wanted ? 1 : 2, -1) > 0 && waits->revents)
			eventfd_read(self.bell, &rings);
	}
	return unused;
}

int pager_start(int uffd, void (*first)(void))
{
	self = (typeof(self)){ PTHREAD_MUTEX_INITIALIZER, .uffd = uffd, .first = first,
			       .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (self.bell < 0)
		return fail("cannot make an eventfd: %m; raise 'ulimit -n'");
	self.bell = descriptor_moved_up(self.bell);
	sem_init(&self.roused, 0, !first);
	return start_thread(serve_for_ever);
}

bool pager_is_dormant(void)
{
	return self.first;
}

void pager_rouse(void)
{
	sem_post(&self.roused);
}

void pager_disown(void)
{
	close(self.bell);
	self = (typeof(self)){ PTHREAD_MUTEX_INITIALIZER, .bell = -1 };
}

void pager_lock(void)
{
	self.wanted = true;
	take_lock();
}

void pager_unlock(void)
{
	int error = errno;

	self.wanted = false;
	pthread_mutex_unlock(&self.lock);
	eventfd_write(self.bell, 1);
	errno = error;
}

void pager_help(void)
{
	if (work() || !transfers_busy(NULL))
		self.patience.since_ns = 0;
	else
		patience_wait(&self.patience, self.uffd);
}

void pager_settle(struct run run)
{
	while (transfers_busy(&run))
		pager_help();
}

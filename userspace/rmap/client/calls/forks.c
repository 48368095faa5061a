// SPDX-License-Identifier: MIT
/* The handlers that fork() runs, and their place among the program's own. */
#include <pthread.h>
#include <unistd.h>

#include "rmap/client/calls/last_thread.h"
#include "rmap/client/core/guard.h"
#include "rmap/client/core/next.h"
#include "rmap/client/core/region.h"
#include "rmap/client/regions/child.h"
#include "rmap/client/regions/process.h"

/* glibc's own: what pthread_atfork() calls, and the lock on the list of all streams. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

#define EACH(of) of(__register_atfork)
STAND_IN_FRONT_OF(EACH)

static struct guard fork_guard;
/* libfabric itself may fork, within a call of this library. */
static _Thread_local int own_forks;
static bool has_child;

/*
 * fork() goes on to lock the list of streams. A holder of that may wait for the guard, by way of
 * getline(), and a holder of the guard for it, by way of fopen(). So both are taken, or neither.
 */
static void take_both_locks(void)
{
	for (;;) {
		_IO_list_lock();
		if (guard_enter_soon(&fork_guard))
			return;
		_IO_list_unlock();
		sleep_ns(NS_PER_MS);
	}
}

static void before_fork(void)
{
	int error = errno;

	if (own_code) {
		own_forks++;
		return;
	}
	take_both_locks();
	has_child = process.started && stats->regions;
	if (has_child)
		child_prepare();
	errno = error;
}

static void in_parent(void)
{
	int error = errno;

	if (own_forks) {
		own_forks--;
		return;
	}
	if (has_child)
		child_let_go();
	guard_leave(&fork_guard);
	_IO_list_unlock();
	errno = error;
}

static void in_child(void)
{
	process_disown();
	last_thread_watch();
	if (own_forks)
		return;
	_IO_list_resetlock();
	if (has_child)
		child_take_over();
	guard_leave(&fork_guard);
}

static void register_own(void)
{
	typeof(__register_atfork) *next = NEXT(__register_atfork);

	/* Loaded by dlopen(), this library comes after glibc, and stands in front of nothing. */
	if (!next)
		next = dlsym(RTLD_DEFAULT, "__register_atfork");
	next(before_fork, in_parent, in_child, NULL);
}

static pthread_once_t registered = PTHREAD_ONCE_INIT;

/*
 * Ours must be the first, so that all others run outside the guard, and may use regions.
 * The constructors of the program's libraries run before this one's.
 */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso)
{
	pthread_once(&registered, register_own);
	return NEXT(__register_atfork)(prepare, parent, child, dso);
}

__attribute__((constructor)) static void watch_for_forks(void)
{
	pthread_once(&registered, register_own);
	if (gettid() == getpid())
		last_thread_watch();
}

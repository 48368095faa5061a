// SPDX-License-Identifier: MIT
#include "rmap/client/core/guard.h"

#include <pthread.h>
#include <string.h>

#include "base/units.h"
#include "rmap/wire/refuse.h"

_Thread_local bool own_code;

static pthread_mutex_t api_lock = PTHREAD_MUTEX_INITIALIZER;

static struct guard hold_interruptions(void)
{
	struct guard guard;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &guard.signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
	return guard;
}

static void allow_interruptions(const struct guard *guard)
{
	pthread_setcancelstate(guard->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &guard->signals, NULL);
}

struct guard guard_enter(void)
{
	struct guard guard = hold_interruptions();

	pthread_mutex_lock(&api_lock);
	own_code = true;
	return guard;
}

bool guard_enter_soon(struct guard *guard)
{
	struct guard own = hold_interruptions();
	uint64_t ns = now_ns() + 10 * NS_PER_MS;

	own_code = !pthread_mutex_clocklock(&api_lock, CLOCK_MONOTONIC,
					    &(struct timespec){ ns / NS_PER_S, ns % NS_PER_S });
	if (own_code)
		*guard = own;
	else
		allow_interruptions(&own);
	return own_code;
}

void guard_leave(struct guard *guard)
{
	/* A fork keeps its guard where the next holder of the lock writes. */
	struct guard own = *guard;
	int error = errno;

	own_code = false;
	pthread_mutex_unlock(&api_lock);
	allow_interruptions(&own);
	errno = error;
}

int start_thread(void *(*body)(void *))
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, body, NULL);

	if (error)
		return refuse(error, "cannot start a thread: %s; raise 'ulimit -u'",
			      strerror(error));
	return pthread_detach(thread);
}

/* SPDX-License-Identifier: MIT */
/* What keeps the library from being entered twice, or from serving its own calls. */
#ifndef RMAP_GUARD_H
#define RMAP_GUARD_H

#include <signal.h>
#include <stdbool.h>

/* The thread is in the library, whose own calls of malloc(), madvise() and so on pass through. */
extern _Thread_local bool own_code __attribute__((tls_model("initial-exec")));

struct guard {
	sigset_t signals;
	int cancel_state;
};

/* Takes the API lock. A handler that touched a region meanwhile would wait for its own thread. */
struct guard guard_enter(void);
/* Gives up after 10 ms. */
bool guard_enter_soon(struct guard *guard);
/* Keeps errno. */
void guard_leave(struct guard *guard);
#define GUARDED struct guard guard __attribute__((cleanup(guard_leave))) = guard_enter()

/* Under the guard, so the thread gets none of the program's signals. */
int start_thread(void *(*body)(void *));

#endif

/* SPDX-License-Identifier: MIT */
/* Fork and join. */
#ifndef TIEREMU_TEAM_H
#define TIEREMU_TEAM_H

#include <stddef.h>

#define TEAM_MAX_THREADS 1024

/*
 * Calls @work on each of @threads threads, of which the caller is number 0. If one cannot be
 * started it fails, once the others have ended, so @work must not wait for another thread.
 */
int team_run(size_t threads, void (*work)(void *shared, size_t thread), void *shared);

#endif

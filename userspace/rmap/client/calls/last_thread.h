/* SPDX-License-Identifier: MIT */
/* A program whose main() calls pthread_exit() ends with its last thread. rMap's do not count. */
#ifndef RMAP_LAST_THREAD_H
#define RMAP_LAST_THREAD_H

/* In the process's first thread. */
void last_thread_watch(void);

#endif

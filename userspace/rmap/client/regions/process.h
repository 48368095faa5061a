/* SPDX-License-Identifier: MIT */
/* This process as a client: its settings and its start. */
#ifndef RMAP_PROCESS_H
#define RMAP_PROCESS_H

#include "rmap/client/core/servers.h"

struct process {
	bool started;
	struct settings settings;
	struct servers servers;
};

extern struct process process;

/* For a program that goes on to clear its environment, or to change its user. */
void process_keep_settings(void);
/* Before the API lock: it takes the loader's, whose holder may be waiting to allocate. */
void process_prepare(void);
/*
 * Under the API lock. Does nothing if it has started. A forked child starts with its parent's
 * settings.
 */
int process_start(const struct rmap_config *config);

/* Steps of that, for a child that has its parent's regions. The first returns the userfaultfd. */
int process_open_kernel(void);
void process_start_threads(int uffd, void (*first)(void));
/* In a forked child: closes what is the parent's. */
void process_disown(void);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A thread that ends the program once a server has gone or fallen silent. The pager cannot be
 * trusted with that: it may be spinning on a lock of shm's that the server died with.
 */
#ifndef RMAP_WATCHDOG_H
#define RMAP_WATCHDOG_H

struct servers;

int watchdog_start(struct servers *servers, int uffd);

#endif

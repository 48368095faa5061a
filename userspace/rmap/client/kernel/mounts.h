/* SPDX-License-Identifier: MIT */
/*
 * Direct I/O from NFS, Lustre, FUSE and the like fills a page by a reference that is no pin. A
 * program can start it with no call that this library sees, but not without such a file system.
 */
#ifndef RMAP_MOUNTS_H
#define RMAP_MOUNTS_H

#include <stdbool.h>

/* Again in a forked child, which must not take its parent's notice of a new mount. */
void mounts_start(void);
void mounts_stop(void);
/* Whether one is mounted, or has been. Under the pager's lock. */
bool mounts_may_hold(void);

#endif

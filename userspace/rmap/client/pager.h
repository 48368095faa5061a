/* SPDX-License-Identifier: MIT */
/* The thread that serves faults. Whoever else takes its lock does its work meanwhile. */
#ifndef RMAP_PAGER_H
#define RMAP_PAGER_H

#include "rmap/client/region.h"

int pager_start(int uffd);
/* In a forked child, which has no such thread. */
void pager_disown(void);
/* Under the API lock. */
void pager_lock(void);
void pager_unlock(void);
/* Under the pager's lock: one round of its work, and a short wait if nothing came of it. */
void pager_help(void);
/* Helps until no transfer of those chunks is under way. */
void pager_settle(struct run run);

#endif

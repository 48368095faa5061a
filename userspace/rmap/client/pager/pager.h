/* SPDX-License-Identifier: MIT */
/* The thread that serves faults. Whoever else takes its lock does its work meanwhile. */
#ifndef RMAP_PAGER_H
#define RMAP_PAGER_H

#include "rmap/client/core/region.h"

/*
 * With @first it lies dormant, and uses no descriptor, until pager_rouse() or pager_lock(). Whoever
 * then has the lock first calls that.
 */
int pager_start(int uffd, void (*first)(void));
bool pager_is_dormant(void);
void pager_rouse(void);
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

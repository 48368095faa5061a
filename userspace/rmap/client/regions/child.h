/* SPDX-License-Identifier: MIT */
/*
 * A forked child's regions. The kernel copies what is local, and the servers the rest, each on
 * write. Under the API lock, in a process that has regions.
 */
#ifndef RMAP_CHILD_H
#define RMAP_CHILD_H

/* Before fork(). Takes the pager's lock, and keeps it until one of the other two. */
void child_prepare(void);
void child_let_go(void);
/* In the child, before it touches a region. Ends it on failure. */
void child_take_over(void);

#endif

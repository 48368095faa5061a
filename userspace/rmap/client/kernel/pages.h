/* SPDX-License-Identifier: MIT */
/* The kernel's side: userfaultfd. What fails here while a fault is served ends the program. */
#ifndef RMAP_PAGES_H
#define RMAP_PAGES_H

#include <stdbool.h>
#include <stddef.h>

struct fault {
	char *address;
	bool is_write;
	/* The page is there, and write-protected. */
	bool is_protection;
};

/* Returns the descriptor that faults come from. */
int pages_open(void);
void pages_close(void);
/* Whether faults within system calls are served too, which takes a privilege. */
bool pages_serve_kernel(void);
/* Addresses with no pages, whose faults come here. A child process does not get them. */
char *pages_map(size_t bytes, size_t alignment, bool writable);
/* The same for those that are mapped already. */
int pages_register(char *start, size_t bytes);
/* Makes them ordinary memory. */
void pages_surrender(char *start, size_t bytes);

/* Does not wait. */
size_t pages_read_faults(struct fault *faults, size_t most);
/* NULL for @data gives zeros. */
void pages_install(char *start, size_t bytes, const void *data, bool writable, bool wake);
/* Gives zeros to a page that is missing, and returns whether it was. */
bool pages_mend(char *page);
/* From its return, a write waits for the pager. */
void pages_protect(char *start, size_t bytes);
/* Wakes too. */
void pages_unprotect(char *start, size_t bytes);
/* madvise(), for advice that locked memory does not take. */
void pages_advise(char *start, size_t bytes, int advice);
void pages_drop(char *start, size_t bytes);
bool pages_can_move(void);
/* Returns the bytes moved; none before 6.8. A page that is pinned or shared ends it with EBUSY. */
size_t pages_move(char *to, char *from, size_t bytes);
void pages_wake(char *start, size_t bytes);

#endif

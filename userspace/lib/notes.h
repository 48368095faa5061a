/* SPDX-License-Identifier: MIT */
/* The program's side of the mailbox. None of this allocates, or changes errno unless it says so. */
#ifndef TIEREMU_NOTES_H
#define TIEREMU_NOTES_H

#include "lib/mailbox.h"
#include "lib/tieremu.h"

#pragma GCC visibility push(hidden)

/* NULL outside `tieremu run` and `profile`. */
extern struct mailbox *tieremu_mailbox;

/* Fills in the time and the sender. A note that finds no room is counted, and lost. */
void tieremu_post(struct note *note);
/* The same, and waits for the answer: 0 or an errno. */
int tieremu_ask(struct note *note);
void tieremu_wake(void);
uint64_t tieremu_now(void);

/* As tieremu_place(), but returns 0 or an errno. */
int tieremu_bind(void *object, size_t bytes, enum tieremu_tier tier);

#pragma GCC visibility pop

#endif

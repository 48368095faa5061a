/* SPDX-License-Identifier: MIT */
/* The command's side of the mailbox that it shares with the program. */
#ifndef TIEREMU_JOB_MAILBOX_READER_H
#define TIEREMU_JOB_MAILBOX_READER_H

#include "base/files.h"
#include "lib/mailbox.h"

struct mailbox_reader {
	struct mailbox *mailbox;
	int fd;
	/* Why the program cannot reach the mailbox, or cannot load the tracker; else empty. */
	char trouble[256];
	/* For the program's environment, and NULL after the last. */
	char *variables[4];
	/* Since when the next note has been begun and not whole; else 0. */
	uint64_t stuck_since_ns;
};

/* With @wants_objects, the program preloads the allocation tracker. */
int mailbox_open(struct mailbox_reader *reader, bool wants_objects);
/*
 * Copies the next note, which stays there until mailbox_done(). With @last, nobody is writing any
 * more, so it does not wait for a note that is half written.
 */
bool mailbox_next(struct mailbox_reader *reader, struct note *note, bool last);
/* @answer is 0 or an errno. */
void mailbox_done(struct mailbox_reader *reader, int answer);
void mailbox_close(struct mailbox_reader *reader);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Every change to the machine is written down before it is made, with what undoes it. Undoing a
 * change that was never made does nothing, so `down` can follow a crash at any point.
 */
#ifndef TIEREMU_JOURNAL_H
#define TIEREMU_JOURNAL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Gone after a reboot, like the changes. */
#define STATE_DIR "/run/tieremu"

enum undo {
	/* Write @value to the file @subject, unless that is its setting. */
	UNDO_SETTING,
	/* Turn the controller @value off below the cgroup @subject. */
	UNDO_CONTROLLER,
	/* Give the processes of its child @value back to the cgroup @subject, and remove that. */
	UNDO_LEAF,
	UNDO_MKDIR,
	UNDO_MOUNT,
	UNDO_MODULE,
	/* @value has an address, a mask and old bits, in hex, for the msr device @subject. */
	UNDO_MSR,
};

/* Waits until no other tieremu is changing the machine. Hold it for all that follows. It nests. */
int state_lock(void);
void state_unlock(void);

int journal_add(enum undo undo, const char *subject, const char *value);
/* For changes that end together, ahead of their turn, with journal_undo_for(). */
int journal_add_for(const char *owner, enum undo undo, const char *subject, const char *value);
int journal_undo_for(const char *owner);
/* Of the first entry of that kind; empty if there is none. */
struct line journal_owner_of(enum undo undo);
/* Keeps the file's setting in the journal; and writes @value to it, unless that is NULL. */
int journal_set(const char *file, const char *value);
/* Undoes journal_set() on @file ahead of its turn. */
int journal_unset(const char *file);
size_t journal_length(void);
bool journal_has(const char *subject);
/* Whether any subject lies within @folder. */
bool journal_has_below(const char *folder);
/* Last first. Stops at an entry that fails, and keeps it. */
int journal_undo(void);

/* A file's setting: its text, or the word in brackets, as in "always [never]". */
int read_setting(const char *file, char *text, size_t size);

#endif

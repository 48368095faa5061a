/* SPDX-License-Identifier: MIT */
/*
 * The memory that a program's processes share with the command that records them. It starts as
 * zeros, and outlives a process that is killed. No writer ever waits for another.
 */
#ifndef TIEREMU_LIB_MAILBOX_H
#define TIEREMU_LIB_MAILBOX_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Holds a path in /proc to the mailbox, a colon, and the name that the mailbox has there. */
/* Programs that were linked with an earlier libtieremu.a read this name. */
#define MAILBOX_VARIABLE "TIEREMU_BOARD"
#define MAILBOX_VERSION 1
/* Harmless to a process that has taken over the recorder's number. */
#define MAILBOX_SIGNAL SIGURG

#define MAILBOX_NOTES 8192
#define MAILBOX_ANSWERS 256
#define MAILBOX_MODULES 256
#define MAILBOX_SITES 2048
#define MAILBOX_NODE_WORDS 16
#define TAG_MAX 199
#define PATH_BYTES 512
#define SITE_FRAMES 12
#define LARGE_BYTES (1 << 20)

enum note_kind {
	NOTE_START = 1,
	NOTE_STOP,
	/* A process has begun, or called exec. After a fork, @address is its parent. */
	NOTE_LOADED,
	NOTE_ALLOCATED,
	NOTE_FREED,
	/* The sender waits for an answer to these. */
	NOTE_MAKE_WAY,
	NOTE_SITE,
	NOTE_RELEASE,
};

struct note {
	uint64_t ns;
	uint64_t address;
	uint64_t bytes;
	uint32_t kind;
	int32_t pid;
	int32_t thread;
	/* The phases that the thread had open before this note. */
	uint32_t depth;
	uint32_t site;
	char tag[TAG_MAX + 1];
};

/* Note N has the place N % MAILBOX_NOTES. */
struct place {
	/* N + 1 once it is whole. */
	_Atomic uint64_t written;
	struct note note;
};

/* A return address: the index of a module in the top 16 bits, and below it the address in that. */
#define FRAME_MODULE(frame) ((frame) >> 48)
#define FRAME_ADDRESS(frame) ((frame) & (FRAME_IS_LINE - 1))
/* The module is then a file of Python, and the address a line of that. */
#define FRAME_IS_LINE (UINT64_C(1) << 47)

static inline bool is_python_library(const char *file)
{
	return strstr(file, "-packages/") || strstr(file, "/lib/python3") ||
	       strstr(file, "/<frozen ") || strstr(file, "/<__array_function__");
}

/* Whoever finds an entry with its hash that is not yet whole writes it, so none waits. */
struct mailbox_module {
	_Atomic uint64_t hash;
	_Atomic bool whole;
	char path[PATH_BYTES];
};

struct mailbox_site {
	_Atomic uint64_t hash;
	_Atomic bool whole;
	/* Innermost first, and then zeros. */
	uint64_t frames[SITE_FRAMES];
	/* 0 until it was asked for; then 1 + the tier that the flags give its objects. */
	_Atomic uint32_t verdict;
};

struct mailbox {
	/* Fixed before the program starts. */
	uint32_t version;
	int32_t recorder;
	bool wants_phases;
	bool wants_objects;
	bool has_rules;
	/* Local and remote. Empty where pages cannot be placed. */
	unsigned long nodes[2][MAILBOX_NODE_WORDS];

	/* Nobody will answer any more. */
	_Atomic bool closed;
	/* A marker wakes the recorder from this time on, to have a reading at the phase's edge. */
	_Atomic uint64_t wake_after_ns;
	_Atomic uint64_t lost_notes;
	_Atomic uint64_t untracked_objects;
	_Atomic bool has_placed;
	/* The errno of the last placement that a flag asked for and that failed. */
	_Atomic int placement_error;
	/* With T for N + 1, at T % MAILBOX_ANSWERS: T << 16, and an errno or 0. */
	_Atomic uint64_t answers[MAILBOX_ANSWERS];

	_Alignas(64) _Atomic uint64_t begun;
	_Alignas(64) _Atomic uint64_t taken;
	_Alignas(64) struct place places[MAILBOX_NOTES];
	struct mailbox_module modules[MAILBOX_MODULES];
	struct mailbox_site sites[MAILBOX_SITES];
};

#endif

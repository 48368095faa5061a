/* SPDX-License-Identifier: MIT */
/* Which phases are open, from the markers' notes. A phase is open while any thread is in it. */
#ifndef TIEREMU_PHASES_H
#define TIEREMU_PHASES_H

#include "base/json.h"
#include "lib/mailbox.h"
#include "recorders/profile/scope.h"

#define MAX_PHASES 1024
#define MAX_DEPTH 64
#define MAX_THREADS 4096
#define PAST_SPELLS 8192

struct phase {
	char tag[TAG_MAX + 1];
	/* These count the first pass only. */
	uint64_t calls;
	uint64_t wall_ns;
	uint64_t thread_ns;
	/* The part of its time that lay between two readings together with other work. */
	uint64_t mixed_ns;

	int open;
	uint64_t opened_ns;
	/* Up to when its time is counted; and how much of that came since the last reading. */
	uint64_t counted_ns;
	uint64_t fresh_ns;
	/* It has opened and closed since then. */
	bool brief;
	struct scope scope;
};

struct phases {
	bool later_pass;
	int count;
	struct phase at[MAX_PHASES];

	/* Those that are in a phase. */
	int nr_threads;
	struct thread {
		int32_t pid;
		int32_t id;
		bool gone;
		uint32_t depth;
		/* NULL for one that could not be kept. */
		struct phase *stack[MAX_DEPTH];
	} threads[MAX_THREADS];

	/* Samples come a little late, so the last times that a phase was open are kept. */
	uint64_t nr_spells;
	struct spell {
		struct phase *phase;
		uint64_t from_ns;
		uint64_t to_ns;
	} spells[PAST_SPELLS];
	uint64_t read_ns;

	uint64_t unmatched_stops;
	uint64_t dropped;
	const struct phase *unstopped;
};

void phases_note(struct phases *phases, const struct note *note);
/* Before the notes are taken: finds the threads that have ended, and so have sent their last. */
void phases_check_threads(struct phases *phases);
/* After that: closes their phases, or with @all every one, and brings fresh_ns up to @ns. */
void phases_advance(struct phases *phases, uint64_t ns, bool all);
/* Fills @found, which has room for MAX_PHASES, with those that were open at @ns. */
int phases_at(struct phases *phases, uint64_t ns, struct phase **found);
void phases_warn(const struct phases *phases, json_object *warnings);

#endif

/* SPDX-License-Identifier: MIT */
/* The program's live large objects, and what is known of each allocation site. */
#ifndef TIEREMU_SITES_H
#define TIEREMU_SITES_H

#include "base/json.h"
#include "lib/mailbox.h"
#include "recorders/profile/tree.h"

#define MAX_OBJECTS 65536

struct site {
	uint64_t allocations;
	uint64_t largest_bytes;
	uint64_t live_bytes;
	uint64_t peak_bytes;
	uint64_t first_ns;
	uint64_t last_ns;
	/* Over all its objects. */
	uint64_t lifetimes_ns;
	/* The bytes that looks at its pages stand for: all, and those found in each tier. */
	double seen_bytes;
	double local_bytes;
	double remote_bytes;
	/* The largest share of an object's pages that one look found in memory. */
	double touched_share;
	double remote_accesses;
	/* From symbols_resolve(), once the program has ended. */
	json_object *stack;
};

struct sites {
	struct site at[MAILBOX_SITES];
	/* By process and address. They do not overlap. */
	size_t nr_objects;
	struct object {
		int32_t pid;
		uint32_t site;
		uint64_t start;
		uint64_t end;
		/* 0 for the copy that a fork made. */
		uint64_t born_ns;
	} objects[MAX_OBJECTS];
	size_t next_look;
	uint64_t dropped;
	bool tracker_loaded;
};

void sites_note(struct sites *sites, const struct note *note);
/* The index of the site whose object lies there, or -1. */
int sites_find(const struct sites *sites, int32_t pid, uint64_t address);
/* Asks the kernel where some pages of some objects lie. The answers stand for @weight. */
void sites_look(struct sites *sites, const struct tiers *tiers, double weight);
/* Ends the objects of processes that are not in @tree; or, with NULL, all. */
void sites_end(struct sites *sites, const struct tree *tree, uint64_t ns);
/* Gives each site its stack. If it fails, the stacks lack names. */
int sites_resolve(struct sites *sites, const struct mailbox *mailbox);

#endif

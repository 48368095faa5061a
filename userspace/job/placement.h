/* SPDX-License-Identifier: MIT */
/* Serves a program's wishes for where its objects lie, and those of --place. */
#ifndef TIEREMU_PLACEMENT_H
#define TIEREMU_PLACEMENT_H

#include "base/error.h"
#include "base/json.h"
#include "base/options.h"
#include "lib/mailbox.h"
#include "lib/tieremu.h"

#define MAX_RULES 32

struct placement {
	int nr_rules;
	struct rule {
		enum tieremu_tier tier;
		const char *site;
		bool matched;
	} rules[MAX_RULES];
	/* The program has asked for a local object, and the times that it was refused. */
	bool asked;
	int refusals;
	bool released;
	/* The time that the program waited for sites to be looked up, that part of it for which
	 * all its threads did, and why that failed. */
	uint64_t lookup_ns;
	uint64_t frozen_ns;
	struct line lookup_error;
	/* From the mailbox, at the end. */
	int error;
};

struct run;

/* Adds a rule to a struct placement. */
int flag_place(const struct flag *flag, const char *text);

void placement_prepare(const struct run *run, struct mailbox *mailbox);
/* Returns the answer to @note; 0 if that asks for nothing. */
int placement_serve(struct run *run, const struct note *note);
void placement_to_json(const struct placement *placement, json_object *settings);
void placement_warn(const struct run *run, json_object *warnings);

#endif

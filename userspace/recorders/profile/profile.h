/* SPDX-License-Identifier: MIT */
/* The recorder of `tieremu profile`, as a run calls it. */
#ifndef TIEREMU_PROFILE_H
#define TIEREMU_PROFILE_H

#include <stdio.h>
#include <sys/types.h>

#include "base/json.h"
#include "base/options.h"

struct run;
struct folder;

/* A set of parts, into an unsigned int. */
int flag_modes(const struct flag *flag, const char *text);

/* @parts is 0 for those that need one pass. @events may be NULL. */
struct profile *profile_new(unsigned int parts, const char *events);
/* Settles what each part will come from, sets @run up for it, and announces the passes. */
int profile_plan(struct profile *profile, struct run *run);
int profile_passes(const struct profile *profile);
/* Sets @run up for a pass after the first. */
void profile_next_pass(struct profile *profile, struct run *run);
void profile_free(struct profile *profile);

void profile_lose_pass(struct profile *profile, const char *cause);
bool profile_wants_objects(const struct profile *profile);
/* With the program at its gate. It takes over @heat_fd, which may be -1. */
void profile_begin(struct profile *profile, struct run *run, struct folder *folder, int heat_fd);
/* Takes in what has come. Returns when to call it again at the latest. */
uint64_t profile_poll(struct profile *profile, struct run *run, bool ends_row);
/* After the last poll, and before the job ends. */
void profile_end(struct profile *profile, struct run *run);
/* After the last pass. */
void profile_finish(struct profile *profile, const struct run *run);

void profile_to_json(const struct profile *profile, const struct run *run, json_object *result);
void print_profile(FILE *stream, json_object *result);

#endif

/* SPDX-License-Identifier: MIT */
/* A profile and its passes, as the command plans them. */
#ifndef TIEREMU_PROFILE_H
#define TIEREMU_PROFILE_H

#include "base/options.h"

struct run;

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
/* After the last pass. */
void profile_finish(struct profile *profile, const struct run *run);

#endif

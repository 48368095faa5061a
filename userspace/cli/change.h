/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_CHANGE_H
#define TIEREMU_CHANGE_H

#include "base/json.h"
#include "machine/shrink.h"

/*
 * The end of attach and set: prints the job, and what was moved to the remote tier, into @json if
 * that is not NULL. Frees @json, and returns the exit status.
 */
int finish_change(const char *name, const struct shrinkage *shrinkage, json_object *json);

#endif

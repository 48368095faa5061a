/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_CHANGE_H
#define TIEREMU_CHANGE_H

#include "base/json.h"

/*
 * The end of attach and set: moves what lies above the job's cap to the remote tier, and prints
 * the job, into @json if that is not NULL. Frees @json, and returns the exit status.
 */
int finish_change(const char *name, json_object *json);

#endif

/* SPDX-License-Identifier: MIT */
/* The keys that open each run.json, whichever program writes it. */
#ifndef TIEREMU_RUN_HEADING_H
#define TIEREMU_RUN_HEADING_H

#include <time.h>

#include "base/json.h"

json_object *result_heading(const char *name, char **command, time_t started_at, bool finished);

#endif

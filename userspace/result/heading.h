/* SPDX-License-Identifier: MIT */
/* The keys that open each run.json, whichever program writes it. */
#ifndef TIEREMU_RUN_HEADING_H
#define TIEREMU_RUN_HEADING_H

#include <time.h>

#include "base/json.h"

#define EMULATED_NOTE \
	"This ran in a software-emulated guest: its times say nothing of real hardware."

/* Whether the CPU is QEMU's software one. */
bool machine_is_emulated(void);
json_object *result_heading(const char *name, char **command, time_t started_at, bool finished);

#endif

// SPDX-License-Identifier: MIT
#include "cli/recorders.h"

/* In the order in which they are called, and printed. Each is the NAME_recorder of its file. */
/* clang-format off */
#define RECORDERS(DO) \
	DO(interference) \
	DO(link) \
	DO(policy) \
	DO(ranks) \
	DO(profile)
/* clang-format on */

#define DECLARE(name) extern const struct recorder name##_recorder;
#define LIST(name) &name##_recorder,

RECORDERS(DECLARE)

const struct recorder *const all_recorders[] = { RECORDERS(LIST) NULL };

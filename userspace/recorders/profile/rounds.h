/* SPDX-License-Identifier: MIT */
/* From the module's rounds of probes to accesses. */
#ifndef TIEREMU_ROUNDS_H
#define TIEREMU_ROUNDS_H

#include <stdbool.h>

#include "uapi.h"

/* Whether its numbers are such as the module gives. The other functions need that. */
bool round_is_sound(const struct heat_round *round);
/* The accesses that a probe of @round stands for, if it was touched in @touches windows. */
double round_accesses(const struct heat_round *round, unsigned int touches);
/* Whether it was touched in every window that the machine can time. */
bool round_saturated(const struct heat_round *round, unsigned int touches);

#endif

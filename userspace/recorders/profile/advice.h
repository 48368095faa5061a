/* SPDX-License-Identifier: MIT */
/* Which objects lie in the wrong tier, and the flag that moves each. */
#ifndef TIEREMU_PROFILE_ADVICE_H
#define TIEREMU_PROFILE_ADVICE_H

#include "base/json.h"

/* Fills in `advice` and `advice_note` of a profile that has its peaks, heat and objects. */
void advise(json_object *result);

#endif

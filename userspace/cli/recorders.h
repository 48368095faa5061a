/* SPDX-License-Identifier: MIT */
/* The recorders of `run` and `profile`. */
#ifndef TIEREMU_CLI_RECORDERS_H
#define TIEREMU_CLI_RECORDERS_H

#include "job/recorder.h"

extern const struct recorder *const all_recorders[];

#endif

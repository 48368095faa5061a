/* SPDX-License-Identifier: MIT */
/* The run's record of lbench beside its job: the levels that it injects, or what it probes. */
#ifndef TIEREMU_RECORDERS_INTERFERENCE_H
#define TIEREMU_RECORDERS_INTERFERENCE_H

#include "job/run.h"

/* What lbench has moved since the program began. */
uint64_t interference_bytes(const struct run *run);
/* The IC of a time in which the probe moved @bytes, or NAN if the run has none. */
double interference_ic_of(const struct run *run, double bytes, uint64_t ns);

#endif

/* SPDX-License-Identifier: MIT */
/* A run of processes that were there before it, and go on after it. */
#ifndef TIEREMU_JOB_ATTACHED_H
#define TIEREMU_JOB_ATTACHED_H

#include "job/run.h"

/*
 * Returns whether the record ends before @deadline_ns: by a signal, because its time since
 * @start_ns is up, or with the last process.
 */
bool attached_wait(struct run *run, uint64_t start_ns, uint64_t deadline_ns);

#endif

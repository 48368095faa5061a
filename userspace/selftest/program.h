/* SPDX-License-Identifier: MIT */
/* The self-test of a user's program: its runs on both sockets, their summary, and their folder. */
#ifndef TIEREMU_SELFTEST_PROGRAM_H
#define TIEREMU_SELFTEST_PROGRAM_H

#include "job/run.h"

/*
 * @settings has been prepared, with no limits. With 0 @rounds there are as many as the noise calls
 * for. @out may be NULL. Returns the status to exit with, and has reported any failure.
 */
int selftest_program(const struct run *settings, uint64_t rounds, const char *out, bool as_json);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Memory that lbench shares with a run, which can so read its progress at any instant. The run is
 * a user's and lbench is root's, so no value in it may do lbench harm.
 */
#ifndef TIEREMU_METER_H
#define TIEREMU_METER_H

#include <stdatomic.h>
#include <stdint.h>

struct meter {
	/* From lbench: its bytes so far. */
	_Atomic uint64_t bytes;
	/* From the helper: the probe's rate before the program began. */
	double idle_bytes_per_s;
	/* From the run: when the program began, and a range's periods count from; 0 until then. */
	_Atomic uint64_t start_ns;
};

/* Returns a descriptor of one, whose size nobody can change. */
int meter_create(void);
/* NULL, with the error recorded, unless @fd is from meter_create(). */
struct meter *meter_map(int fd);
/* @meter may be NULL. */
void meter_unmap(struct meter *meter);

#endif

/* SPDX-License-Identifier: MIT */
/* One CPU's model-specific registers, through a @device of the msr driver. */
#ifndef TIEREMU_MSR_H
#define TIEREMU_MSR_H

#include <stdint.h>

int msr_read(const char *device, unsigned int address, uint64_t *value);
/* Gives @bits the values that they have in @wanted, and leaves the rest of the register alone. */
int msr_set_bits(const char *device, unsigned int address, uint64_t bits, uint64_t wanted);

#endif

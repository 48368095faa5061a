/* SPDX-License-Identifier: MIT */
/* Data that is a function of its place, so that a check need not trust memory, or page it in. */
#ifndef TIEREMU_SEEDED_H
#define TIEREMU_SEEDED_H

#include <stdint.h>

/* Output number @index of SplitMix64. */
static inline uint64_t seeded(uint64_t seed, uint64_t index)
{
	uint64_t value = seed + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

#endif

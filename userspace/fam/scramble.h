/* SPDX-License-Identifier: MIT */
/* The model's only source of chance, so that a seed gives the same figures on every machine. */
#ifndef TIEREMU_FAM_SCRAMBLE_H
#define TIEREMU_FAM_SCRAMBLE_H

#include <stdint.h>

/* For each @salt, a permutation of the numbers of 0 to 64 @bits. Higher bits of @x are ignored. */
static inline uint64_t permuted(uint64_t x, int bits, uint64_t salt)
{
	uint64_t mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;

	for (int round = 0; round < 3; round++) {
		x = (x + salt + 1) * UINT64_C(0xd1342543de82ef95) & mask;
		x ^= x >> (bits / 2 + 1);
	}
	return x;
}

static inline uint64_t scrambled(uint64_t x, uint64_t salt)
{
	return permuted(x, 64, salt);
}

#endif

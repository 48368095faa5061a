// SPDX-License-Identifier: MIT
#include "recorders/profile/rounds.h"

#include "recorders/profile/bins.h"

#define PAGE_BITS (ADDRESS_BITS - PAGE_SHIFT)
/* Decades, and little enough for a bin to hold the accesses of any round. */
#define MAX_COVERS_NS (1ULL << 60)

/*
 * A page with r accesses a second is touched in a window w with the chance 1 - exp(-r w). The first
 * weight makes the mean of the sum r for cold pages, and the second cancels its error. The rest
 * hold the mean within 6% of r, up to a fifth of an access in the last window.
 */
static const double weights[HEAT_WINDOWS] = { 1, 0.5, 0.63, 0.63, 0.63, 0.63 };

bool round_is_sound(const struct heat_round *round)
{
	return round->count <= HEAT_PROBES && round->shift <= PAGE_BITS &&
	       round->pages <= 1ULL << PAGE_BITS && round->covers_ns <= MAX_COVERS_NS;
}

double round_accesses(const struct heat_round *round, unsigned int touches)
{
	double per_ns = 0;

	for (unsigned int i = 0; i < touches && i < HEAT_WINDOWS && round->window_ns[i]; i++)
		per_ns += weights[i] / round->window_ns[i];
	return per_ns * round->covers_ns * round->pages;
}

/* A round goes on while any page is touched and a shorter window can be had. */
bool round_saturated(const struct heat_round *round, unsigned int touches)
{
	return touches && (touches >= HEAT_WINDOWS || !round->window_ns[touches]);
}

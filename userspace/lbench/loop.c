// SPDX-License-Identifier: MIT
#include "base/statistics.h"
#include "lbench/loop.h"

enum loop trial_next(const struct loop_trial *trial)
{
	return trial->blocks / TURN_BLOCKS % LOOPS;
}

enum loop trial_add(struct loop_trial *trial, uint64_t ns)
{
	enum loop fastest = LOOP_PLAIN;

	trial->turn_ns[trial_next(trial)][trial->blocks / TURN_BLOCKS / LOOPS] += ns;
	if (++trial->blocks < TRIAL_ROUNDS * LOOPS * TURN_BLOCKS)
		return LOOP_AUTO;
	/* Medians, since a thread loses its CPU in some turns. */
	for (enum loop loop = fastest + 1; loop < LOOPS; loop++)
		if (median(trial->turn_ns[loop], TRIAL_ROUNDS) <
		    median(trial->turn_ns[fastest], TRIAL_ROUNDS))
			fastest = loop;
	return fastest;
}

const char *loop_name(enum loop loop)
{
	static const char *const names[LOOP_AUTO + 1] = { "plain", "ahead", "streams", "narrow" };

	return names[loop];
}

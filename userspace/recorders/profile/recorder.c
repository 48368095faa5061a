// SPDX-License-Identifier: MIT
/* A run's way into its profile, if it has one. */
#include "job/recorder.h"
#include "recorders/profile/state.h"

static int prepare(struct run *run, void *unused)
{
	(void)unused;
	if (run->profile)
		profile_begin(run->profile, run);
	return 0;
}

static uint64_t poll(struct run *run, void *unused, bool ends_row)
{
	(void)unused;
	return run->profile ? profile_poll(run->profile, run, ends_row) : WITH_NEXT_ROW;
}

static void finish(struct run *run, void *unused)
{
	(void)unused;
	if (run->profile)
		profile_end(run->profile, run);
}

static void to_json(const struct run *run, const void *unused, json_object *result)
{
	(void)unused;
	if (run->profile)
		profile_to_json(run->profile, run, result);
}

static void print(FILE *stream, const struct run *run, json_object *result)
{
	if (run->profile)
		print_profile(stream, result);
}

const struct recorder profile_recorder = {
	.prepare = prepare, .read = poll, .finish = finish, .to_json = to_json, .print = print
};

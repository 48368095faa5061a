// SPDX-License-Identifier: MIT
#include "patterns/team.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"

struct member {
	pthread_t thread;
	void (*work)(void *shared, size_t thread);
	void *shared;
	size_t number;
};

static void *run_member(void *argument)
{
	const struct member *member = argument;

	member->work(member->shared, member->number);
	return NULL;
}

int team_run(size_t threads, void (*work)(void *shared, size_t thread), void *shared)
{
	struct member members[TEAM_MAX_THREADS];
	size_t started;
	int error = 0;

	for (started = 1; started < threads; started++) {
		struct member *member = &members[started];

		*member = (struct member){ .work = work, .shared = shared, .number = started };
		error = pthread_create(&member->thread, NULL, run_member, member);
		if (error)
			break;
	}
	if (!error)
		work(shared, 0);
	while (--started)
		pthread_join(members[started].thread, NULL);
	if (error)
		return fail("cannot start %zu threads: %s; give fewer", threads, strerror(error));
	return 0;
}

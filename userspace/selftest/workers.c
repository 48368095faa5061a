// SPDX-License-Identifier: MIT
#include "selftest/workers.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/cgroup.h"

#define NAP_NS (5 * NS_PER_MS)

struct part {
	const struct actor *actor;
	const struct tiers *tiers;
	int socket;
};

static uint64_t thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static uint64_t spin(uint64_t ns)
{
	uint64_t start = now_ns(), spun;

	do
		spun = now_ns() - start;
	while (spun < ns);
	return spun;
}

static struct slice act(struct pattern *pattern, uint64_t ns, bool naps, uint64_t own_delay_ns)
{
	uint64_t end = now_ns() + ns, cpu_start = thread_cpu_ns();
	struct slice slice = { 0 };

	do {
		struct timing timing = pattern_time(pattern, naps || own_delay_ns ? NAP_NS : ns);
		uint64_t paused = own_delay_ns ? spin(own_delay_ns * timing.steps) : 0;

		slice.steps += timing.steps;
		slice.wall_ns += timing.ns + paused;
		if (naps)
			sleep_ns(timing.ns);
	} while (now_ns() < end);
	slice.cpu_ns = thread_cpu_ns() - cpu_start;
	return slice;
}

static int get_ready(const struct part *part, struct pattern *pattern)
{
	const struct actor *actor = part->actor;
	uint64_t remote =
		actor->bytes / PATTERN_MIN_BYTES * actor->remote_percent / 100 * PATTERN_MIN_BYTES;
	struct idset cpu = { 0 };
	struct buffer buffer;

	idset_add(&cpu, actor->cpu);
	if (run_on(&cpu) || buffer_map(&buffer, actor->bytes) ||
	    buffer_bind(&buffer, 0, remote, &part->tiers->remote_nodes) ||
	    buffer_bind(&buffer, remote, actor->bytes - remote, &part->tiers->local_nodes))
		return -1;
	pattern_init(pattern, actor->pattern, &buffer);
	return 0;
}

/* The first message is an error, empty if the actor is ready. Each later one answers a cue. */
static void *play(void *argument)
{
	const struct part *part = argument;
	struct line error = { "" };
	struct pattern pattern;
	struct cue cue;

	if (get_ready(part, &pattern))
		error = printable(last_error());
	send(part->socket, &error, sizeof(error), MSG_NOSIGNAL);
	while (!error.s[0] && recv(part->socket, &cue, sizeof(cue), 0) == sizeof(cue)) {
		struct slice slice;

		act(&pattern, cue.warm_up_ns, part->actor->naps, cue.own_delay_ns);
		slice = act(&pattern, cue.ns, part->actor->naps, cue.own_delay_ns);
		send(part->socket, &slice, sizeof(slice), MSG_NOSIGNAL);
	}
	return NULL;
}

static void run_process(struct part *parts, int first, int count)
{
	const char *cgroup = parts[first].actor->cgroup;
	pthread_t thread;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (cgroup && cgroup_enter(cgroup, getpid()))
		_exit(1);
	for (int i = first + 1; i < count && parts[i].actor->is_thread; i++)
		if (pthread_create(&thread, NULL, play, &parts[i]))
			_exit(1);
	play(&parts[first]);
	_exit(0);
}

static int lost_actor(void)
{
	return fail("a test program was killed; free some memory in both tiers, and try again");
}

int cast_start(struct cast *cast, const struct actor *actors, int count, const struct tiers *tiers)
{
	struct part parts[MAX_ACTORS];
	struct line error;
	int ends[2];

	*cast = (struct cast){ 0 };
	for (int i = 0; i < count; i++) {
		if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
			return fail("cannot start a test program: %m");
		cast->sockets[cast->count++] = ends[0];
		parts[i] = (struct part){ &actors[i], tiers, ends[1] };
	}
	for (int i = 0; i < count; i++) {
		if (!actors[i].is_thread && (cast->pids[i] = fork()) == 0)
			run_process(parts, i, count);
		close(parts[i].socket);
	}
	for (int i = 0; i < count; i++) {
		if (recv(cast->sockets[i], &error, sizeof(error), 0) != sizeof(error))
			return lost_actor();
		if (error.s[0])
			return fail("%s", error.s);
	}
	return 0;
}

int cast_slice(const struct cast *cast, struct cue cue, struct slice *slices)
{
	for (int i = 0; i < cast->count; i++)
		send(cast->sockets[i], &cue, sizeof(cue), MSG_NOSIGNAL);
	for (int i = 0; i < cast->count; i++)
		if (recv(cast->sockets[i], &slices[i], sizeof(*slices), 0) != sizeof(*slices))
			return lost_actor();
	return 0;
}

void cast_stop(struct cast *cast)
{
	for (int i = 0; i < cast->count; i++) {
		close(cast->sockets[i]);
		if (cast->pids[i] > 0) {
			kill(cast->pids[i], SIGKILL);
			waitpid(cast->pids[i], NULL, 0);
		}
	}
	cast->count = 0;
}

// SPDX-License-Identifier: MIT
#include "selftest/workers.h"

#include <pthread.h>
#include <signal.h>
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
	const struct worker *worker;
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
	const struct worker *worker = part->worker;
	uint64_t remote = worker->bytes / PATTERN_MIN_BYTES * worker->remote_percent / 100 *
			  PATTERN_MIN_BYTES;
	struct idset cpu = idset_of(worker->cpu);
	struct buffer buffer;

	if (run_on(&cpu) || buffer_map(&buffer, worker->bytes) ||
	    buffer_bind(&buffer, 0, remote, &part->tiers->remote_nodes) ||
	    buffer_bind(&buffer, remote, worker->bytes - remote, &part->tiers->local_nodes))
		return -1;
	pattern_init(pattern, worker->pattern, &buffer);
	return 0;
}

/* The first message is an error, empty if the worker is ready. Each later one answers a plan. */
static void *play(void *argument)
{
	const struct part *part = argument;
	struct line error = { "" };
	struct pattern pattern;
	struct slice_plan plan;

	if (get_ready(part, &pattern))
		error = printable(last_error());
	send(part->socket, &error, sizeof(error), MSG_NOSIGNAL);
	while (!error.s[0] && recv(part->socket, &plan, sizeof(plan), 0) == sizeof(plan)) {
		struct slice slice;

		act(&pattern, plan.warm_up_ns, part->worker->naps, plan.own_delay_ns);
		slice = act(&pattern, plan.ns, part->worker->naps, plan.own_delay_ns);
		send(part->socket, &slice, sizeof(slice), MSG_NOSIGNAL);
	}
	return NULL;
}

static void run_process(struct part *parts, int first, int count)
{
	const char *cgroup = parts[first].worker->cgroup;
	pthread_t thread;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (cgroup && cgroup_enter(cgroup, getpid()))
		_exit(1);
	for (int i = first + 1; i < count && parts[i].worker->is_thread; i++)
		if (pthread_create(&thread, NULL, play, &parts[i]))
			_exit(1);
	play(&parts[first]);
	_exit(0);
}

static int lost_worker(void)
{
	return fail("a test program was killed; free some memory in both tiers, and try again");
}

int workers_start(struct workers *workers, const struct worker *each, int count,
		  const struct tiers *tiers)
{
	struct part parts[MAX_WORKERS];
	struct line error;
	int ends[2];

	*workers = (struct workers){ 0 };
	for (int i = 0; i < count; i++) {
		if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
			return fail("cannot start a test program: %m");
		workers->sockets[workers->count++] = ends[0];
		parts[i] = (struct part){ &each[i], tiers, ends[1] };
	}
	for (int i = 0; i < count; i++) {
		if (!each[i].is_thread && (workers->pids[i] = fork()) == 0)
			run_process(parts, i, count);
		close(parts[i].socket);
	}
	for (int i = 0; i < count; i++) {
		if (recv(workers->sockets[i], &error, sizeof(error), 0) != sizeof(error))
			return lost_worker();
		if (error.s[0])
			return fail("%s", error.s);
	}
	return 0;
}

int workers_slice(const struct workers *workers, struct slice_plan plan, struct slice *slices)
{
	for (int i = 0; i < workers->count; i++)
		send(workers->sockets[i], &plan, sizeof(plan), MSG_NOSIGNAL);
	for (int i = 0; i < workers->count; i++)
		if (recv(workers->sockets[i], &slices[i], sizeof(*slices), 0) != sizeof(*slices))
			return lost_worker();
	return 0;
}

void workers_stop(struct workers *workers)
{
	for (int i = 0; i < workers->count; i++) {
		close(workers->sockets[i]);
		if (workers->pids[i] > 0) {
			kill(workers->pids[i], SIGKILL);
			waitpid(workers->pids[i], NULL, 0);
		}
	}
	workers->count = 0;
}

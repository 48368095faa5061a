// SPDX-License-Identifier: MIT
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/error.h"
#include "base/units.h"
#include "lbench/stop.h"

static int signal_fd = -1;

int stop_init(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal is queued even if it is ignored, which would defeat nohup. */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return signal_fd < 0 ? fail("cannot watch for signals: %m") : 0;
}

bool stop_requested(void)
{
	struct pollfd pending = { .fd = signal_fd, .events = POLLIN };

	return poll(&pending, 1, 0) > 0;
}

void stop_wait(int fd, uint64_t timeout_ns)
{
	struct pollfd fds[] = { { .fd = signal_fd, .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	struct timespec span = { .tv_sec = timeout_ns / NS_PER_S,
				 .tv_nsec = timeout_ns % NS_PER_S };

	/* No signal has a handler, so this is never cut short. */
	ppoll(fds, ARRAY_SIZE(fds), timeout_ns ? &span : NULL, NULL);
}

// SPDX-License-Identifier: MIT
#include "helper/step_relay.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/nest.h"
#include "machine/process.h"

/* Slurm too sends all but SIGKILL to the tasks alone, and not to their children. */
static int signal_if_hidden_task(pid_t pid, void *signal)
{
	struct path cgroup;
	struct task task;

	if (!cgroup_of_pid(pid, &cgroup) && nest_is_leaf(cgroup.s) && !task_of_pid(pid, &task) &&
	    task.parent == getppid())
		kill(pid, *(int *)signal);
	return 0;
}

static int kill_if_hidden(const char *folder, void *unused)
{
	(void)unused;
	if (nest_is_leaf(folder))
		write_text(path("%s/../cgroup.kill", folder).s, "1");
	return 0;
}

void relay_kill_hidden(const char *step_cgroup)
{
	cgroup_for_each_folder(step_cgroup, kill_if_hidden, NULL);
}

static _Noreturn void relay(const char *step_cgroup, int server, int signals)
{
	struct pollfd events[] = { { .fd = server, .events = POLLIN },
				   { .fd = signals, .events = POLLIN } };
	struct signalfd_siginfo info;

	prctl(PR_SET_NAME, "tieremu-relay");
	close_range(STDIN_FILENO, STDERR_FILENO, 0);
	while (TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) > 0 && !events[0].revents)
		if (read(signals, &info, sizeof(info)) > 0)
			cgroup_for_each_pid(step_cgroup, signal_if_hidden_task,
					    &(int){ (int)info.ssi_signo });
	relay_kill_hidden(step_cgroup);
	_exit(0);
}

int relay_start(const char *step_cgroup)
{
	sigset_t all, before;
	int ends[2], signals;
	long pid;

	sigfillset(&all);
	signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail("cannot start the step's relay: %m; submit again");
	sigprocmask(SIG_SETMASK, &all, &before);
	pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, 0);
	if (!pid) {
		close(ends[0]);
		relay(step_cgroup, ends[1], signals);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	close(signals);
	return pid < 0 ? fail("cannot start the step's relay: %m; submit again") : ends[0];
}

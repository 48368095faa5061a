// SPDX-License-Identifier: MIT
#include "job/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "lib/mailbox.h"
#include "machine/machine.h"
#include "machine/process.h"

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

static sigset_t watched_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, MAILBOX_SIGNAL);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	return set;
}

static void restore_signals(const struct program *program)
{
	sigaction(SIGCHLD, &program->on_child, NULL);
	sigprocmask(SIG_SETMASK, &program->mask, NULL);
}

/* The gate carries one byte in; and back, the error of an exec that failed. */
static void wait_at_gate(const struct program *program, int gate, char **command)
{
	char byte;

	if (read(gate, &byte, 1) == 1) {
		restore_signals(program);
		execvp(command[0], command);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_FOUND);
}

void program_hold_signals(struct program *program)
{
	sigset_t watched = watched_signals();

	program->gate = -1;
	/* If it were ignored, the exit status would be lost. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &program->on_child);
	sigprocmask(SIG_BLOCK, &watched, &program->mask);
}

int program_fork(struct program *program, char **command, char *const *variables)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail("cannot start the program: %m");
	program_hold_signals(program);
	program->pid = fork();
	if (program->pid < 0)
		return fail("cannot start the program: %m");
	if (!program->pid) {
		close(ends[0]);
		while (*variables)
			putenv(*variables++);
		if (program->small_pages)
			prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
		wait_at_gate(program, ends[1], command);
	}
	close(ends[1]);
	program->gate = ends[0];
	return 0;
}

int program_cancelling_signal(void)
{
	struct sigaction action;
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		if (sigismember(&pending, passed_on[i]) &&
		    !sigaction(passed_on[i], NULL, &action) && action.sa_handler != SIG_IGN)
			return passed_on[i];
	return 0;
}

int program_open_gate(struct program *program, const char *name)
{
	int error;

	send(program->gate, "", 1, MSG_NOSIGNAL);
	if (read(program->gate, &error, sizeof(error)) != sizeof(error))
		return 0;
	record_error("cannot run '%s': %s; check its path and its permissions", name,
		     strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* The terminal sends its keys to the whole process group, so the program has those already. */
static bool came_from_keyboard(const siginfo_t *info)
{
	return info->si_code == SI_KERNEL &&
	       (info->si_signo == SIGINT || info->si_signo == SIGQUIT);
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static int next_signal(uint64_t deadline_ns, siginfo_t *info)
{
	uint64_t now = now_ns(), left = deadline_ns - MIN(now, deadline_ns);
	sigset_t watched = watched_signals();

	return sigtimedwait(&watched, info, &(struct timespec){ left / NS_PER_S, left % NS_PER_S });
}

static bool is_stop(int signal)
{
	return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

bool program_await_stop(uint64_t deadline_ns)
{
	return is_stop(next_signal(deadline_ns, NULL));
}

bool program_wait(struct program *program, uint64_t deadline_ns)
{
	struct rusage usage;
	int status;

	while (wait4(program->pid, &status, WNOHANG, &usage) != program->pid) {
		siginfo_t info;
		int signal = next_signal(deadline_ns, &info);

		if (signal == MAILBOX_SIGNAL || (signal < 0 && errno == EAGAIN))
			return false;
		if (signal < 0 || signal == SIGCHLD)
			continue;
		program->interrupted |= is_stop(signal);
		if (!came_from_keyboard(&info))
			kill(program->pid, signal);
	}
	program->pid = 0;
	program->exit_status = exit_status_of(status);
	program->high_water_bytes = usage.ru_maxrss * KIB;
	program->user_ns = ns_of(usage.ru_utime);
	program->cpu_ns = program->user_ns + ns_of(usage.ru_stime);
	return true;
}

void program_release(struct program *program)
{
	close(program->gate);
	if (program->pid)
		waitpid(program->pid, NULL, 0);
	restore_signals(program);
}

struct path thp_setting(bool small_pages)
{
	struct path mode = { "" };

	if (!read_setting(THP_SETTING, mode.s, sizeof(mode.s)) &&
	    (small_pages || prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) > 0))
		return path("never");
	return mode;
}

void rewind_input(off_t place)
{
	if (place >= 0)
		lseek(STDIN_FILENO, place, SEEK_SET);
	else if (!isatty(STDIN_FILENO))
		warning("standard input is a pipe, so the second run does not get what the first one read");
}

// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/subprocess.h"
#include "base/units.h"

#define POLL_NS (2 * NS_PER_MS)
/* Generous, since a killed PCM loses its buffered rows and leaves the counters programmed. */
#define EXIT_TIMEOUT_NS (10 * NS_PER_S)
#define KILL_TIMEOUT_NS (2 * NS_PER_S)
#define EXIT_NOT_RUN 127

static bool find_in(const char *folder, int length, const char *name, struct path *program)
{
	static const char *const suffixes[] = { "", ".x" };
	struct stat info;

	for (size_t i = 0; length && i < ARRAY_SIZE(suffixes); i++) {
		*program = path("%.*s/%s%s", length, folder, name, suffixes[i]);
		if (!stat(program->s, &info) && S_ISREG(info.st_mode) && !access(program->s, X_OK))
			return true;
	}
	return false;
}

bool process_find(const char *name, struct path *program)
{
	static const char *const sbin[] = { "/usr/local/sbin", "/usr/sbin", "/sbin" };

	for (const char *at = getenv("PATH") ?: ""; *at; at += *at == ':') {
		int length = strcspn(at, ":");

		if (find_in(at, length, name, program))
			return true;
		at += length;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sbin); i++) {
		struct path folder = sys_path("%s", sbin[i]);

		if (find_in(folder.s, strlen(folder.s), name, program))
			return true;
	}
	return false;
}

static void reset_signals(pid_t parent)
{
	sigset_t none;

	/* Ignoring a signal drops one that the terminal sent before the group changed. */
	for (int number = 1; number < NSIG; number++) {
		signal(number, SIG_IGN);
		signal(number, SIG_DFL);
	}
	prctl(PR_SET_PDEATHSIG, SIGINT);
	if (getppid() != parent)
		_exit(EXIT_NOT_RUN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int set_streams(int out_fd, int err_fd)
{
	/* Copied first, since a caller with a closed standard stream passes numbers below 3. */
	int out = fcntl(out_fd, F_DUPFD, STDERR_FILENO + 1);
	int err = fcntl(err_fd, F_DUPFD, STDERR_FILENO + 1);

	if (dup2(out, STDOUT_FILENO) < 0 || dup2(err, STDERR_FILENO) < 0)
		return -1;
	/* pcm-numa would wait for an answer when it finds the counters busy. */
	if (dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) < 0)
		return -1;
	closefrom(STDERR_FILENO + 1);
	return 0;
}

static _Noreturn void become(const char *const *argv, int out_fd, int err_fd, pid_t parent)
{
	struct idset every_cpu;

	setpgid(0, 0);
	reset_signals(parent);
	memset(&every_cpu, 0xff, sizeof(every_cpu));
	sched_setaffinity(0, sizeof(every_cpu), (cpu_set_t *)&every_cpu);
	/* Decimal points, and time stamps that daylight saving does not move. */
	setenv("LC_ALL", "C", 1);
	setenv("TZ", "UTC0", 1);

	if (!set_streams(out_fd, err_fd))
		execv(argv[0], (char *const *)argv);
	dprintf(STDERR_FILENO, "cannot run %s: %m\n", argv[0]);
	_exit(EXIT_NOT_RUN);
}

int process_start(struct process *process, const char *const *argv, int out_fd, int err_fd)
{
	pid_t parent = getpid(), child;
	sigset_t all, before;

	*process = (struct process){ 0 };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	child = fork();
	if (child == 0)
		become(argv, out_fd, err_fd, parent);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (child < 0)
		return fail("cannot start %s: %m", argv[0]);
	/* On both sides, so that the group exists whichever runs first. */
	setpgid(child, child);
	process->pid = child;
	return 0;
}

bool process_wait(struct process *process, uint64_t timeout_ns)
{
	uint64_t deadline = now_ns() + timeout_ns;

	while (process->pid) {
		/* An error means that the caller reaped it, so its number is no longer ours. */
		if (waitpid(process->pid, &process->status, WNOHANG))
			process->pid = 0;
		else if (now_ns() >= deadline)
			return false;
		else
			sleep_ns(POLL_NS);
	}
	return true;
}

bool process_stop(struct process *process)
{
	if (process_wait(process, 0))
		return true;
	/* Not SIGTERM, on which perf leaves out its last counts. */
	kill(-process->pid, SIGINT);
	if (process_wait(process, EXIT_TIMEOUT_NS))
		return true;
	kill(-process->pid, SIGKILL);
	process_wait(process, KILL_TIMEOUT_NS);
	return false;
}

bool process_run(const char *const *argv, int fd)
{
	struct process process;

	if (process_start(&process, argv, fd, fd))
		return false;
	if (process_wait(&process, EXIT_TIMEOUT_NS))
		return process.status == 0;
	process_stop(&process);
	return false;
}

// SPDX-License-Identifier: MIT
/* Runs a program under Valgrind with tracer/main.c, which sends the records through a pipe. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"
#include "fam/record.h"
#include "fam/sources.h"
#include "machine/process.h"

#define TRACER "../lib/tieremu/tracer"
#define PLATFORM "-amd64-linux"
/* Valgrind looks for a tool in its own folder only, so the name climbs out of that. */
#define TO_THE_ROOT "../../../../../../../../../../../../../../../.."
/* Clear of those that programs and shells choose for themselves. */
#define FIRST_DESCRIPTOR 200
#define PIPE_BYTES MIB
#define TICK_MS 20

struct reader {
	struct model *model;
	struct traced_program *traced;
	bool has_started;
	size_t bytes;
	uint64_t records[8192];
};

__attribute__((noreturn)) static void become_valgrind(char **command, int pipe, bool quiet)
{
	int fd = fcntl(pipe, F_DUPFD, FIRST_DESCRIPTOR);
	struct stat status = { 0 };
	size_t count = 0;
	char **words;

	fstat(fd, &status);
	const struct path own[] = { path("valgrind"),
				    path("--tool=" TO_THE_ROOT "%s", beside_program(TRACER).s),
				    path("--command-line-only=yes"),
				    path("--quiet"),
				    path("--vgdb=no"),
				    path("--fair-sched=yes"),
				    path("--trace-children=yes"),
				    path("--trace-fd=%d", fd),
				    path("--trace-inode=%lu", status.st_ino),
				    path("--trace-pid=%d", getpid()),
				    path("--") };

	while (command[count])
		count++;
	words = allocate(ARRAY_SIZE(own) + count + 1, sizeof(*words));
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		words[i] = (char *)own[i].s;
	memcpy(words + ARRAY_SIZE(own), command, count * sizeof(*words));
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (quiet)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(words[0], words);
	record_error("cannot start valgrind: %m; install it");
	_exit(report_error(127));
}

static void note_events(struct reader *reader, size_t count)
{
	for (const uint64_t *record = reader->records; record < reader->records + count; record++) {
		if ((*record & 3) != RECORD_EVENT)
			continue;
		reader->has_started |= *record == EVENT_RECORD(EVENT_START, 0);
		reader->traced->is_whole |= *record == EVENT_RECORD(EVENT_END, 0);
		reader->traced->forks += *record == EVENT_RECORD(EVENT_FORK, 0);
	}
}

/* Returns whether there was anything to read. */
static bool take(struct reader *reader, int pipe)
{
	char *buffer = (char *)reader->records;
	ssize_t got = read(pipe, buffer + reader->bytes, sizeof(reader->records) - reader->bytes);
	size_t count;

	if (got <= 0)
		return false;
	reader->bytes += got;
	count = reader->bytes / sizeof(uint64_t);
	note_events(reader, count);
	model_run(reader->model, reader->records, count);
	reader->bytes %= sizeof(uint64_t);
	memmove(buffer, reader->records + count, reader->bytes);
	return true;
}

/* The program's end counts, and not the pipe's: a child that lives on may hold that open. */
static int follow(struct reader *reader, int pipe, pid_t child)
{
	int status = 0;

	for (bool has_ended = false;;) {
		while (take(reader, pipe))
			continue;
		if (has_ended)
			return exit_status_of(status);
		has_ended = waitpid(child, &status, WNOHANG) != 0;
		poll(&(struct pollfd){ .fd = pipe, .events = POLLIN }, 1, has_ended ? 0 : TICK_MS);
	}
}

int trace_program(struct model *model, char **command, bool quiet, struct traced_program *traced)
{
	struct reader reader = { .model = model, .traced = traced };
	sighandler_t on_interrupt;
	int ends[2];
	pid_t child;

	*traced = (struct traced_program){ 0 };
	if (!exists(beside_program(TRACER PLATFORM).s))
		return fail(
			"this tieremu was built without its tracer; install valgrind and pkgconf and build it again, or give a trace from lackey");
	signal(SIGCHLD, SIG_DFL);
	if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0)
		return fail("cannot start valgrind: %m; see 'ulimit -a'");
	if (!child)
		become_valgrind(command, ends[1], quiet);
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	/* Ctrl-C ends the program, and what it has done by then is modelled. */
	on_interrupt = signal(SIGINT, SIG_IGN);
	traced->exit_status = follow(&reader, ends[0], child);
	signal(SIGINT, on_interrupt);
	close(ends[0]);
	close(ends[1]);
	if (!reader.has_started)
		return fail("'%s' did not start under Valgrind; see the message above", command[0]);
	return 0;
}

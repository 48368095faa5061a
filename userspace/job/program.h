/* SPDX-License-Identifier: MIT */
/* The user's program: started behind a gate, so that its first page is already the job's. */
#ifndef TIEREMU_PROGRAM_H
#define TIEREMU_PROGRAM_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/files.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct program {
	/* Set before it is forked: it is to get no transparent huge pages. */
	bool small_pages;
	pid_t pid;
	int gate;
	/* The caller's own, for the program and for afterwards. */
	sigset_t mask;
	struct sigaction on_child;
	int exit_status;
	/* The most that it, or one process that it waited for, had resident. */
	uint64_t high_water_bytes;
	/* Its own, and those of the processes that it waited for. */
	uint64_t user_ns;
	uint64_t cpu_ns;
	/* A signal came to end the caller. */
	bool interrupted;
};

/* From here to program_release(), signals to the caller wait, or go on to the program. */
int program_fork(struct program *program, char **command, char *const *variables);
/* The same with no program; and whether one came to end the caller before @deadline_ns. */
void program_hold_signals(struct program *program);
bool program_await_stop(uint64_t deadline_ns);
/* A signal that came to end the caller before the gate was opened, or 0. */
int program_cancelling_signal(void);
/* Returns 0 once the program runs, or the status for one that could not be started. */
int program_open_gate(struct program *program, const char *name);
/* Whether it ended before @deadline_ns. A call from its mailbox ends the wait too. */
bool program_wait(struct program *program, uint64_t deadline_ns);
/* Also ends a program whose gate was never opened. */
void program_release(struct program *program);

/* The mode of transparent huge pages that a program runs under. Empty if the kernel has none. */
struct path thp_setting(bool small_pages);

/* For another run: @place is where standard input was before the first, or -1. */
void rewind_input(off_t place);

#endif

/* SPDX-License-Identifier: MIT */
/* Other people's programs, run apart from the caller's terminal, signals and CPUs. */
#ifndef TIEREMU_BASE_SUBPROCESS_H
#define TIEREMU_BASE_SUBPROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/files.h"

struct process {
	/* 0 once it has ended. */
	pid_t pid;
	/* As waitpid(2) gives it. */
	int status;
};

/* Looks on PATH, then in the sbin folders, for @name and for PCM's old spelling, "@name.x". */
bool process_find(const char *name, struct path *program);

/* It gets SIGINT if the calling thread ends first. */
int process_start(struct process *process, const char *const *argv, int out_fd, int err_fd);
/* Whether it has ended, after waiting for at most @timeout_ns. */
bool process_wait(struct process *process, uint64_t timeout_ns);
/* Sends SIGINT. Returns false if that was not enough, and it had to be killed. */
bool process_stop(struct process *process);
/* Runs a short command to its end, with both its streams on @fd. Returns whether it succeeded. */
bool process_run(const char *const *argv, int fd);

#endif

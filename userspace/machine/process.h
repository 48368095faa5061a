/* SPDX-License-Identifier: MIT */
/* Other processes: reading about them, and starting them. */
#ifndef TIEREMU_CONTROL_PROCESS_H
#define TIEREMU_CONTROL_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/tiers.h"

/* The bits of an entry of /proc/PID/pagemap. */
#define PRESENT (1ULL << 63)
#define OF_FILE (1ULL << 61)
#define EXCLUSIVE (1ULL << 56)
#define FRAME ((1ULL << 55) - 1)

struct task {
	pid_t pid;
	pid_t parent;
	char name[64];
	/* Kernel threads and zombies have none. */
	bool has_memory;
	/* Anonymous and shared. */
	uint64_t resident_bytes;
	uint64_t file_bytes;
	/* The most that all three have been. */
	uint64_t high_water_bytes;
	struct idset cpus;
};

int task_read(const char *status_file, struct task *task);
int task_of_pid(pid_t pid, struct task *task);
void for_each_child(pid_t pid, void (*visit)(pid_t child, void *context), void *context);

/* For a line of numa_maps: whether it is anonymous or shared memory; and its pages on @nodes. */
bool mapping_is_footprint(const char *line);
uint64_t mapping_pages(const char *line, const struct idset *nodes);
/* numa_maps gives only where a mapping starts. Reads on in @maps, which has the same order. */
uint64_t mapping_end(FILE *maps, uint64_t start);
/* Adds the anonymous and shared pages that it maps in each tier. */
void process_add_pages(pid_t pid, const struct tiers *tiers, uint64_t *local, uint64_t *remote);

/* As a shell reports it: 128 + N for signal N. */
int exit_status_of(int wait_status);
/* Runs a program from PATH to its end. Returns its exit status, or fails if it cannot start. */
int run_program(const char *const argv[]);

/* Sends standard output to standard error, so that a program's does not mix with JSON. */
int divert_output(void);
/* Takes what that returned, or -1. */
void restore_output(int saved);

/*
 * Fails unless the caller is root, and names @verb in the remedy. Files are opened with root's
 * rights from then on, so read those that the user has named first.
 */
int need_root(const char *verb);
/* The user who ran sudo, if that is how this process became root; else 0. */
uid_t sudo_caller(void);
/*
 * Under sudo, gives up root for good, and takes the caller's groups, HOME and name. Whatever runs a
 * user's program or writes where a user says does this first.
 */
int drop_sudo(bool runs_program);
/* Under sudo, has files opened with the caller's rights, until read_as_self(). Verbs start so. */
int read_as_caller(void);
void read_as_self(void);

/* A process that has open a file whose path starts with @prefix, or 0. */
pid_t holder_of(const char *prefix);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Where a job's cgroup goes, so that its processes keep the limits of the one that they came from:
 * in ANCHOR/tieremu, where the anchor is the last cgroup on the way to theirs that sets a limit.
 * With none it is "", the root. Copies of the limits would multiply with the jobs.
 *
 * cgroup v2 allows no controlled child beside processes, so the anchor's own wait in a leaf for as
 * long as it has a job. The journal has all of it. Whatever changes a nest needs the state lock.
 */
#ifndef TIEREMU_NEST_H
#define TIEREMU_NEST_H

#include <sys/types.h>

#include "base/files.h"

#define NEST_LEAF "/tieremu-leaf"

/* The cgroup of @pid, or if it waits in a leaf, the one that it belongs to. */
int nest_origin(pid_t pid, struct path *origin);
bool nest_is_leaf(const char *cgroup);
/* The members of @local on which the caller's cgroup lets it run. */
struct idset nest_own_cpus(const struct idset *local);

struct path nest_find_anchor(const char *origin);
/* Makes ANCHOR/tieremu. After a failure too, nest_close() undoes it. */
int nest_open(const char *anchor);
/* Does nothing while a job is left in it. */
int nest_close(const char *anchor);

/* Puts @pid in @origin, or in its leaf. It needs no lock. */
int nest_enter(const char *origin, pid_t pid);
/* Sends the processes of @cgroup to @origin; or if that has gone, elsewhere within @anchor. */
int nest_send_back(const char *cgroup, const char *origin, const char *anchor);

#endif

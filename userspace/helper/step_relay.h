/* SPDX-License-Identifier: MIT */
/*
 * Slurm binds devices to a task's cgroup, and accounts by it, so a run's job is nested within that.
 * The task's own processes then wait in a leaf, where Slurm does not look for processes to signal.
 * The relay is a child of slurmstepd in its cgroup, so Slurm signals it with the tasks, and it
 * passes that on to those in a leaf.
 *
 * It and the server watch each other. When one dies, the other kills the tasks that Slurm could no
 * longer end.
 */
#ifndef TIEREMU_HELPER_STEP_RELAY_H
#define TIEREMU_HELPER_STEP_RELAY_H

/* From a child of slurmstepd. Returns a descriptor that is readable once the relay has died. */
int relay_start(const char *step_cgroup);
void relay_kill_hidden(const char *step_cgroup);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Keeps other people's pinnings. Before Linux 6.2, a task loses its own whenever its cpuset
 * changes: when a CPU comes or goes, when the controller is switched above it, and when it is
 * moved. On any kernel, a task or an interrupt loses it when the last of its CPUs goes offline.
 */
#ifndef TIEREMU_AFFINITY_H
#define TIEREMU_AFFINITY_H

#include "machine/journal.h"

/* It lasts from one change to the next, for pinnings whose CPUs are away in between. */
#define AFFINITY_FILE STATE_DIR "/affinity.json"

/*
 * Call these around such a change, under the state lock; the second also if the change failed, but
 * not if the first did. Pairs nest. If the caller dies in between, the next pair makes up for it.
 */
int affinity_save(void);
/* Keeps the last error. Warns of each pinning that the kernel refuses. */
void affinity_restore(void);

#endif

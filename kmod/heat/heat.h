/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The profiler's sampler: an observer of a job's ticks, and the device that hands out its rounds.
 *
 * A job's heat is made once, under job_mutex, and freed with the job, to which an open file holds
 * a reference. Once the job has stopped, that file can only drain its queue. One file at a time
 * profiles a job, and the next takes over only after a grace period. Ticks add to the queue under
 * add_lock, which is raw, and reads take from it under read_mutex, which also orders the moves that
 * are put on the link. Only the link's lock nests in that. Panels are slots, as in delay.h.
 */
#ifndef TIEREMU_HEAT_H
#define TIEREMU_HEAT_H

#include "delay/delay.h"

int heat_prepare(struct slots *panels);
u64 heat_tick(struct job *job, struct slots *panels, struct account *account);
void heat_add(struct job *job, struct heat_round *round);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The modelled link.
 *
 * Its one lock is raw, is taken with interrupts off, and nests nothing. It guards the link's clock
 * and its curve. A tick, a context switch or a request only tries for it, and goes on with the last
 * values if another CPU is bringing them up to date. The curve changes under job_mutex too.
 *
 * The peaks and the link's counters change under job_mutex, and what they come to is read with no
 * lock. A work item reads the counters, and is cancelled before they change.
 */
#ifndef TIEREMU_LINK_H
#define TIEREMU_LINK_H

#include "core/mechanism.h"

bool link_is_on(void);
u64 link_rate(void);
u64 link_sensed_bytes(void);
void link_set_rate(u64 bytes_per_s);

/* For the running thread's loads, with interrupts off. */
void link_enter(u64 backlog, u64 now);
u64 link_leave(u64 now);
u64 link_send(u64 bytes, u64 written, u64 grain, u64 now);
u64 link_wait_ns(u64 grain, u64 now);
void link_note_stall(u64 ns);

/* For a request to the pool, and for pages that are moved from outside their job. */
u64 link_delay_ns(u64 bytes, bool write, u64 now, u64 due_ns);
u64 link_move(u64 bytes, bool write, u64 now);

/* What reads get of @rate at a mix; and the jobs' mix, or 0 if no counters tell it. */
u64 mix_read_rate(u64 rate, unsigned int read_percent);
unsigned int mix_counted_reads(void);

#endif

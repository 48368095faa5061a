/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pool of paged mode.
 *
 * pool_mutex orders growing and removing the pool, and each start and stop here. It comes before a
 * disk's open_mutex, and the locks of kprobes and of the OOM notifiers. Reclaim can run under it,
 * so no request takes it. A disk is removed only while nobody has it open; an open one pins the
 * module. The kprobes run in reclaim, one of them under a swap device's lock, and take no lock.
 *
 * A block's bit lock guards its page, and spare_lock the pages in no block. Either may come after a
 * swap device's lock, and neither nests anything. A write may wait, with neither held and for a
 * bounded time, for a worker that has a rescuer and reclaims with no I/O.
 */
#ifndef TIEREMU_SWAPDEV_H
#define TIEREMU_SWAPDEV_H

#include "core/mechanism.h"

bool pool_has_device(const struct block_device *bdev);

int backing_start(void);
void backing_stop(void);
unsigned long backing_room(void);
struct page *backing_take(void);
void backing_give(struct page *page);

int gate_start(void);
void gate_stop(void);
void gate_exit(void);
bool gate_lets_in(struct page *page);
bool gate_steers(void);

int parts_start(void);
void parts_stop(void);
bool parts_admit(struct job *job, unsigned long pages);
int parts_show_stats(char *page);

/* One request to the pool. */
struct transfer {
	unsigned int bytes;
	bool write;
	/* 0 outside a job. */
	u64 start_ns;
	/* Its end by the job's latency, and what the link adds to that. */
	u64 due_ns;
	u64 link_ns;
};

void transfer_begin(struct transfer *transfer, unsigned int bytes, bool write);
void transfer_end(const struct transfer *transfer);

#endif

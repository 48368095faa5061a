/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the pool offer each other. Each start and stop is under pool_mutex. */
#ifndef TIEREMU_POOL_H
#define TIEREMU_POOL_H

#include "tieremu.h"

/* pool.c */

bool pool_has_device(const struct block_device *bdev);

/* backing.c */

int backing_start(void);
void backing_stop(void);
unsigned long backing_room(void);
struct page *backing_take(void);
void backing_give(struct page *page);

/* gate.c */

int gate_start(void);
void gate_stop(void);
void gate_exit(void);
bool gate_lets_in(struct page *page);
bool gate_steers(void);

/* parts.c */

int parts_start(void);
void parts_stop(void);
bool parts_admit(struct job *job, unsigned long pages);

#endif

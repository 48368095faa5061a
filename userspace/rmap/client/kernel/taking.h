/* SPDX-License-Identifier: MIT */
/*
 * Takes pages from the program, unless the kernel or a device holds one: that would go on using the
 * old page, while the program got a new one. Under the pager's lock.
 *
 * No call says who holds a page, but two refuse to remove such a one. UFFDIO_MOVE (Linux 6.8) is
 * quick, and sees pins. Reclaim of a page that was given to MADV_FREE is slower, and sees every
 * reference. That has the last word.
 */
#ifndef RMAP_TAKING_H
#define RMAP_TAKING_H

#include <stdatomic.h>

#include "rmap/client/core/region.h"

/* After pages_open(), and again in a forked child. Refuses a kernel that frees held pages. */
int taking_start(void);
void taking_stop(void);
/* Gives up the data that has been taken, and makes room for that of one stripe. */
void taking_begin(void);
/*
 * For chunks that are all dirty or all clean. Returns whether they have gone, with the data of
 * dirty ones in *@data. Clean ones that were held, if only for a moment, become dirty.
 */
bool take_pages(struct run run, const char **data);
/* Each CPU keeps a reference to the last few pages that it made. Ends that, at some cost to all. */
void taking_drain(void);

/* Odd while the pager reads a region's pages, which the watchdog looks at. */
extern atomic_ulong pager_readings;

#endif

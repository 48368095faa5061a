/* SPDX-License-Identifier: MIT */
/* Chunks on their way to and from the servers. Nothing here waits. */
#ifndef RMAP_TRANSFER_H
#define RMAP_TRANSFER_H

#include "rmap/client/core/region.h"
#include "rmap/client/core/servers.h"

void transfers_start(struct servers *servers);
/* Whether a new transfer would start at once, and leave @spare lanes free. */
bool transfers_have_lane(int spare);
size_t transfers_fetching_bytes(void);
/* Whether any is under way; with a run, any of those chunks. */
bool transfers_busy(const struct run *run);

/* These take chunks of one stripe. A fetch ends with them local, and their waiters woken. */
void transfer_fetch(struct run run, bool writable, bool is_ahead);
/* For chunks that have been evicted. @data must last until there is a lane again. */
void transfer_store(struct run run, const char *data);
/* Returns whether anything happened. */
bool transfers_progress(void);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Each client's requests are served by a process of its own, with its own endpoint. A client that
 * dies holding one of shm's locks, or that crashes a provider, so takes nobody else with it.
 */
#ifndef RMAP_WORKER_H
#define RMAP_WORKER_H

#include "rmap/server/session.h"

/* In the new process: answers @join on @socket, and serves until it is killed or fails. */
__attribute__((noreturn)) void worker_run(const struct session *session,
					  const struct service *service, const struct message *join,
					  int socket, int bell);

#endif

/* SPDX-License-Identifier: MIT */
/* The server's loop: connections, their messages, and their workers. */
#ifndef RMAP_CLIENTS_H
#define RMAP_CLIENTS_H

#include "rmap/server/session.h"

#define CLIENTS_MAX 1024

/* Call it before the server says that it listens. Returns a descriptor for clients_serve(). */
int clients_catch_signals(void);
/* Until SIGINT, SIGTERM or SIGHUP. */
void clients_serve(struct service *service, int listener, int signals);

#endif

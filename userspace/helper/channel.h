/* SPDX-License-Identifier: MIT */
/* The socket between a run and its helper. */
#ifndef TIEREMU_CHANNEL_H
#define TIEREMU_CHANNEL_H

#include <sys/socket.h>

#include "helper/request.h"

#define CHANNEL_FDS 2

/* What a run may say, in one byte, while its job lasts. */
enum word {
	WORD_END,
	WORD_RELEASE,
	WORD_FREEZE,
	WORD_THAW
};

/* The answer to a request, and to a word. */
struct reply {
	/* Empty if all went well. */
	char error[ERROR_MAX];
	struct job_outcome outcome;
};

/* @fds may be NULL. */
int channel_send(int socket, const void *message, size_t size, const int fds[CHANNEL_FDS]);
/* Fails on any other size, and when the other end has gone. @fds that did not come are -1. */
int channel_receive(int socket, void *message, size_t size, int fds[CHANNEL_FDS]);
int channel_peer(int socket, struct ucred *peer);

/* A socket under a fresh name that is in no file system; @name gets it. */
int channel_listen(char *name, size_t size);
int channel_connect(const char *name);

/* The same at a path, which is for any user to connect to. */
int channel_listen_at(const char *file);
int channel_connect_at(const char *file);

#endif

/* SPDX-License-Identifier: MIT */
/* The command line of each collector. */
#ifndef TIEREMU_LINK_COMMAND_H
#define TIEREMU_LINK_COMMAND_H

#include "base/files.h"
#include "link/link.h"
#include "machine/link_counters.h"

/* Not to be copied: @argv points into it. The data goes to standard output. */
struct collector_command {
	const char *argv[24];
	/* If not NULL, the message that ends its set-up, since it holds its rows back. */
	const char *ready_message;
	struct path program;
	struct idset_text cpus;
	char events[MAX_EVENTS_PER_LINK][64];
	char interval[32];
};

/* Fails if @tool is not installed, or has nothing to count here. It starts nothing. */
int collector_find(enum link_tool tool, struct path *program);

int collector_command(enum link_tool tool, const struct link_request *request,
		      struct collector_command *command);

#endif

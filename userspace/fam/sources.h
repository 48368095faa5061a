/* SPDX-License-Identifier: MIT */
/* Where a trace comes from. Each runs all of it through the model. */
#ifndef TIEREMU_FAM_SOURCES_H
#define TIEREMU_FAM_SOURCES_H

#include <stdio.h>

#include "fam/model.h"

#define PATTERN_NAMES "graph|random|stream"

enum fam_pattern {
	FAM_GRAPH,
	FAM_RANDOM,
	FAM_STREAM
};

struct pattern_request {
	int pattern;
	uint64_t bytes, accesses, seed;
};

void trace_pattern(struct model *model, const struct pattern_request *request);

#define ADDRESSES_NAMES "auto|hex|decimal"

/* How an address with no 0x is written. The first is hexadecimal, unless that is in doubt. */
enum fam_addresses {
	ADDRESSES_AUTO,
	ADDRESSES_HEX,
	ADDRESSES_DECIMAL
};

/*
 * Opens a file, or standard input for "-", and unpacks gzip. Returns NULL and sets errno on
 * failure. Where the gzip is damaged or cut short, reading fails with EBADMSG.
 */
FILE *open_trace(const char *name);

/* Lines of Valgrind's lackey or Pin's pinatrace. An error names @name and the line. */
int trace_text(struct model *model, FILE *stream, const char *name, enum fam_addresses addresses);

struct traced_program {
	int exit_status;
	/* Its children, whose accesses are not in the trace. */
	uint64_t forks;
	/* False if it was killed outright, or left the tracer behind. */
	bool is_whole;
};

/* With @quiet, the program's standard output goes to standard error. */
int trace_program(struct model *model, char **command, bool quiet, struct traced_program *traced);

#endif

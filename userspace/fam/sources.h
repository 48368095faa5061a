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

/* Lines as Valgrind's lackey writes them. An error names @name and the line. */
int trace_text(struct model *model, FILE *stream, const char *name);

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

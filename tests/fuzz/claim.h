/* SPDX-License-Identifier: MIT */
/* A claim that fails is a finding, as a crash is: libFuzzer keeps the input. */
#ifndef TIEREMU_CLAIM_H
#define TIEREMU_CLAIM_H

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void claim(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: false: %s\nthe last error: %s\n", file, line, text, last_error());
	abort();
}

#define CLAIM(holds) claim(holds, #holds, __FILE__, __LINE__)

static inline bool is_one_line(const char *text)
{
	for (const char *at = text; *at; at++)
		if (iscntrl((unsigned char)*at))
			return false;
	return *text;
}

/* Whether a parser took its input. One that did not must have said why, in one line. */
#define TAKES(call) (record_error("%s", ""), took(call))

static inline bool took(int result)
{
	CLAIM(result == 0 || (result == -1 && is_one_line(last_error())));
	return result == 0;
}

#endif

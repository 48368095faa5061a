/* SPDX-License-Identifier: MIT */
/* The names of the frames that job/symbols.h gives: FILE:LINE, FUNCTION and MODULE+0xADDRESS. */
#ifndef TIEREMU_JOB_FRAMES_H
#define TIEREMU_JOB_FRAMES_H

#include <string.h>

#include "base/files.h"
#include "base/json.h"

static inline bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* The innermost frame that is not a library's, such as a container's; NULL for an empty stack. */
json_object *stack_own_frame(json_object *stack);
/* In the first of those forms that it has. */
struct path frame_name(json_object *frame);
/* Whether a frame of @stack has @name in one of them. */
bool stack_has(json_object *stack, const char *name);
/* A name that @stack has, and the `stack` of none of @objects but that one; or "". */
struct path stack_unique_name(json_object *stack, json_object *objects);
/* Whether only symbols or debug information can tell which native frames have @name. */
bool name_needs_symbols(const char *name);

#endif

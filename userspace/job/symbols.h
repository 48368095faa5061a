/* SPDX-License-Identifier: MIT */
/* The call stacks of a mailbox's allocation sites, by function, file and line. */
#ifndef TIEREMU_SYMBOLS_H
#define TIEREMU_SYMBOLS_H

#include "base/files.h"
#include "base/json.h"
#include "lib/mailbox.h"

/*
 * Sets each of @stacks to a new array of the frames of that one of @sites, innermost first, with
 * inlined calls as frames too. Each has `module`, `address`, `function`, `file` and `line`; the
 * last three may be null. Frames of the C, C++ and Fortran runtimes are left out. If it fails, the
 * stacks are there but lack names.
 */
int symbols_resolve(const struct mailbox *mailbox, const uint32_t *sites, size_t count,
		    json_object **stacks);
/* The innermost frame that is not in a system header, or NULL if there is none at all. */
json_object *stack_own_frame(json_object *stack);
/* FILE:LINE, else FUNCTION, else MODULE+0xADDRESS. */
struct path frame_name(json_object *frame);
/* Whether a frame of @stack has @name in one of those three forms. */
bool stack_has(json_object *stack, const char *name);

#endif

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
 * last three may be null, and for Python the address. Frames of the C, C++ and Fortran runtimes are
 * left out. If it fails, the stacks are there but lack names.
 */
int symbols_resolve(const struct mailbox *mailbox, const uint32_t *sites, size_t count,
		    json_object **stacks);
/* The same with no look-up: addresses, or Python's lines. */
json_object *bare_stack(const struct mailbox *mailbox, uint32_t site);
bool site_is_python(const struct mailbox *mailbox, uint32_t site);

#endif

/* SPDX-License-Identifier: MIT */
/* Tells the recorder of large objects, and places those that its flags name. All keep errno. */
#ifndef TIEREMU_PRELOAD_OBJECTS_H
#define TIEREMU_PRELOAD_OBJECTS_H

#include "lib/notes.h"

#pragma GCC visibility push(hidden)

/* The index in the mailbox of the caller's stack, or -1 if its tables are full. */
int site_of_caller(void);

void object_allocated(void *object, size_t bytes);
/* Call before it is freed, for any pointer. Returns its size if it was a large one, else 0. */
size_t object_freed(void *object);
/* A file is not placed, since making it resident would write to it. */
void object_mapped(void *object, size_t bytes, bool is_file);
void object_unmapped(void *object, size_t bytes);

#pragma GCC visibility pop

#endif

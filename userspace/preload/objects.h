/* SPDX-License-Identifier: MIT */
/* Tells the recorder of large objects, and places those that its flags name. All keep errno. */
#ifndef TIEREMU_PRELOAD_OBJECTS_H
#define TIEREMU_PRELOAD_OBJECTS_H

#include "lib/notes.h"

#pragma GCC visibility push(hidden)

/* The index in the mailbox of the caller's stack, or -1 if its tables are full. */
int site_of_caller(void);
/* The same for a program, a library or a script. The loader's name for the program is "". */
int module_index(const char *name);
/* For an allocation by NumPy: puts the thread's Python stack, if it has one, in place of @frames.
 */
void read_python_frames(uint64_t frames[SITE_FRAMES]);

void object_allocated(void *object, size_t bytes);
/* Call before it is freed, for any pointer. Returns its size if it was a large one, else 0. */
size_t object_freed(void *object);
/* A file is not placed, since making it resident would write to it. */
void object_mapped(void *object, size_t bytes, bool is_file);
void object_unmapped(void *object, size_t bytes);

#pragma GCC visibility pop

#endif

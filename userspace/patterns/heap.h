/* SPDX-License-Identifier: MIT */
/* Arrays from malloc(), which a profile names by the function that called it. */
#ifndef TIEREMU_HEAP_H
#define TIEREMU_HEAP_H

#include <stdint.h>

/*
 * Such a function returns heap_checked(malloc(...), ...), so that malloc() is no tail call. "used"
 * keeps the compiler from renaming it, and its own @what from merging it with another.
 */
#define ALLOCATION_SITE __attribute__((noinline, used))

/* Returns @array, and records an error without a remedy if that is NULL. */
void *heap_checked(void *array, const char *what);

/*
 * Fails, without a remedy, if @bytes is more than the free memory and swap. The kernel would grant
 * each array, and kill the program once it had filled the machine.
 */
int heap_has_room(uint64_t bytes);

#endif

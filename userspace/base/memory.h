/* SPDX-License-Identifier: MIT */
/* For tables of bounded size, where a failure leaves nothing sensible to do but to exit. */
#ifndef TIEREMU_MEMORY_H
#define TIEREMU_MEMORY_H

#include <stddef.h>

/* Zeros; never NULL. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

#endif

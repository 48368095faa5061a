/* SPDX-License-Identifier: MIT */
/* A fault cannot fail. Where its data cannot be had, the program ends. */
#ifndef RMAP_LOST_H
#define RMAP_LOST_H

#include <stdatomic.h>
#include <stddef.h>

/* If there is one, lose() sets it. */
extern atomic_bool *lost_flag;

/* One line on standard error, past stdio, whose locks a faulting thread may hold. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Says so, once for all threads, and exits with RMAP_EXIT_LOST. No exit handler runs. */
__attribute__((format(printf, 1, 2), noreturn)) void lose(const char *format, ...);

#endif

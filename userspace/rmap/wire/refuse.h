/* SPDX-License-Identifier: MIT */
/* As fail(), with an errno for the program that called the library. */
#ifndef RMAP_REFUSE_H
#define RMAP_REFUSE_H

#include <errno.h>

#include "base/error.h"

#define set_refusal(number, ...) (record_error(__VA_ARGS__), errno = (number))
#define refuse(...) (set_refusal(__VA_ARGS__), -1)

#endif

/* SPDX-License-Identifier: MIT */
/* The folders and files of /proc, read with no malloc(), so that the pager may ask. */
#ifndef RMAP_LISTINGS_H
#define RMAP_LISTINGS_H

#include <stdbool.h>

/* Whether @matches is true of an entry of @folder. Where /proc cannot say, it is. */
bool any_number(const char *folder, bool (*matches)(int number));
/* The same for the rest of @fd's lines, each cut to 255 bytes. */
bool any_line(int fd, bool (*matches)(const char *line, void *context), void *context);

#endif

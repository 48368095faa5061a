/* SPDX-License-Identifier: MIT */
/* Whether a cgroup holds its processes to anything that they would lose by leaving it. */
#ifndef TIEREMU_CONFINES_H
#define TIEREMU_CONFINES_H

#include <stdbool.h>

/* @folder is a whole path. Only its files that start with @prefix count, such as "memory". */
bool folder_sets_limit(const char *folder, const char *prefix);
/* Any limit, or a BPF program, such as one that allows only some devices. Needs root. */
bool folder_confines(const char *folder);

#endif

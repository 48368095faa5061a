/* SPDX-License-Identifier: MIT */
/* Finding and loading tieremu.ko, and its machine-wide settings. */
#ifndef TIEREMU_MODULE_H
#define TIEREMU_MODULE_H

#include "base/files.h"
#include "machine/topology.h"
#include "uapi.h"

#define NO_LIMIT UINT64_MAX

bool module_loaded(void);
/*
 * @given; or else the one built or installed with this program, or else the one that modprobe
 * knows. Fails unless it fits the running kernel.
 */
int module_find(const char *given, struct path *file);
/* Mounts configfs if need be. Under the state lock; the journal undoes it. */
int module_load(const char *file, const struct tier_plan *plan);

/* A configfs file that holds a number, or "max" for NO_LIMIT. */
int read_limit(const char *file, uint64_t *value);
/* A refusal's message is the module's own, from the kernel log. */
int write_attribute(const char *file, const char *text);
int write_limit(const char *file, uint64_t value);

uint64_t native_latency_ns(void);

#endif

/* SPDX-License-Identifier: MIT */
/* Paths, and the one-value files of sysfs, procfs, configfs and cgroupfs. Failures keep errno. */
#ifndef TIEREMU_FILES_H
#define TIEREMU_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/idset.h"
#include "base/owned.h"

/* What Windows puts before UTF-8 text. */
#define BOM "\xef\xbb\xbf"

/* The length of the byte-order mark at the start of @text, or 0. */
static inline size_t bom_length(const char *text)
{
	return strncmp(text, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
}

/* Returned by value, so that a call can stand as an argument: read_u64(path("%s/x", dir).s, &n) */
struct path {
	char s[PATH_MAX];
};

/* A path that does not fit comes back empty, so that it names no other file. */
__attribute__((format(printf, 1, 2))) struct path path(const char *format, ...);

/*
 * A path that describes the machine, under /sys or /proc. $TIEREMU_SYSROOT is put before it, to
 * plan for another machine from a copy of its files.
 */
__attribute__((format(printf, 1, 2))) struct path sys_path(const char *format, ...);

/* @relative, from the folder that holds the running program. */
struct path beside_program(const char *relative);

bool exists(const char *file);
/* Reads at most @size - 1 bytes, and drops trailing white space. */
int read_text(const char *file, char *text, size_t size);
int read_u64(const char *file, uint64_t *value);
int read_idset(const char *file, struct idset *set);
/* One write(2) to a file that exists. */
__attribute__((format(printf, 2, 3))) int write_text(const char *file, const char *format, ...);

/* The folders that make_folders() made: the deepest, and as many in all. */
struct new_folders {
	struct path deepest;
	int count;
};

/* As mkdir -p, for this user alone. @made starts as zeros, and is good after a failure too. */
int make_folders(const char *folder, struct new_folders *made);
/* Removes those that are empty. */
void remove_folders(const struct new_folders *made);

/* Finds the number after the word @key, in text such as "anon 4096" or "MemFree:  12 kB". */
bool find_field(const char *text, const char *key, uint64_t *value);

#endif

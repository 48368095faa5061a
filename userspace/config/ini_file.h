/* SPDX-License-Identifier: MIT */
/* Reads an INI file whose sections and keys are known, and keeps the line of each value. */
#ifndef TIEREMU_INI_FILE_H
#define TIEREMU_INI_FILE_H

#include <glob.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define INI_FILE_MAX_BYTES 65536
/* Without the indent and the comment. It fits the buffer of inih as built by default. */
#define INI_FILE_MAX_LINE 190

struct ini_value {
	/* 0 if the file does not give the key. */
	int line;
	char text[INI_FILE_MAX_LINE + 1];
	/* The start of the comment that follows it on its line. */
	char comment[INI_FILE_MAX_LINE + 1];
};

struct ini_section {
	const char *name;
	/* Ends with NULL. @values has an element for each key, and starts as zeros. */
	const char *const *keys;
	struct ini_value *values;
};

/* Keys that come before any heading belong to the first section. */
int ini_file_read(const char *file, const struct ini_section *sections, size_t count);

/* As fail(), after "FILE:LINE: ". */
#define fail_at(file, line, format, ...) fail("%s:%d: " format, file, line, ##__VA_ARGS__)

/* Where a section's keys start, or 0 if it has none. */
int ini_first_line(const struct ini_value *values, int count);
/* Decimal, or hexadecimal after 0x. */
int ini_parse_number(const char *text, uint64_t *number);
/* "0x6a, 0x6c" or "0-4". Sets those among the INI_MAX_ID + 1 of @ids. */
#define INI_MAX_ID 255
int ini_parse_ids(const char *text, bool *ids);

struct ini_choice {
	const char *name;
	uint32_t value;
};

/* @choices ends with one that has no name. */
int ini_parse_choice(const char *text, const struct ini_choice *choices, uint32_t *value);

/* The .ini files that came with the program, in the order of their names. Needs globfree(). */
int ini_files_shipped(const char *folder, glob_t *files);

/* Adds @word to a list for a message: "a, b, c". */
void list_append(struct line *list, const char *word);

#endif

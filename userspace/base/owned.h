/* SPDX-License-Identifier: MIT */
/* After a variable's name, these release what it holds as it goes out of scope. */
#ifndef TIEREMU_OWNED_H
#define TIEREMU_OWNED_H

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define OWNED_GLOB __attribute__((cleanup(globfree)))
/* For reading only, since an error on closing is lost. */
#define OWNED_FILE __attribute__((cleanup(close_stream)))

static inline void close_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

struct lines {
	FILE *stream;
	char *text;
	size_t capacity;
};

static inline void close_lines(struct lines *lines)
{
	close_stream(&lines->stream);
	free(lines->text);
}

/* Declares @line, whose text ends with its newline. A @file that cannot be read has no lines. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that it declares. */
#define for_each_line(line, file)                                                    \
	for (struct lines line                                                       \
	     __attribute__((cleanup(close_lines))) = { fopen(file, "re"), NULL, 0 }; \
	     line.stream && getline(&line.text, &line.capacity, line.stream) > 0;)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

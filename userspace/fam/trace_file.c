// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "fam/sources.h"

/* zlib passes on what is not gzip as it is. */
static ssize_t read_unpacked(void *file, char *buffer, size_t size)
{
	int length = gzread(file, buffer, size), error = Z_OK;

	if (length <= 0)
		gzerror(file, &error);
	if (error != Z_OK && error != Z_ERRNO)
		errno = EBADMSG;
	return error == Z_OK ? length : -1;
}

static int close_unpacked(void *file)
{
	return gzclose(file) == Z_OK ? 0 : EOF;
}

FILE *open_trace(const char *name)
{
	gzFile file = strcmp(name, "-") == 0 ? gzdopen(STDIN_FILENO, "r") : gzopen(name, "re");
	cookie_io_functions_t functions = { .read = read_unpacked, .close = close_unpacked };
	FILE *stream = file ? fopencookie(file, "r", functions) : NULL;

	if (file && !stream)
		gzclose(file);
	return stream;
}

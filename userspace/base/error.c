// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static _Thread_local char message[ERROR_MAX];

struct line printable(const char *text)
{
	struct line line = { "" };

	for (size_t i = 0; text[i] && i < sizeof(line.s) - 1; i++)
		line.s[i] = iscntrl((unsigned char)text[i]) ? ' ' : text[i];
	return line;
}

void record_error(const char *format, ...)
{
	char line[ERROR_MAX] = "";
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);

	memcpy(message, printable(line).s, sizeof(message));
	errno = saved_errno;
}

const char *last_error(void)
{
	return message;
}

int report_error(int status)
{
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
	return status;
}

void warning(const char *format, ...)
{
	char line[ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "%s: warning: %s\n", program_invocation_short_name, printable(line).s);
}

// SPDX-License-Identifier: MIT
/* printf() too hands a long text straight to the kernel, so one in a region goes by fwrite(). */
#undef _FORTIFY_SOURCE
#include <printf.h>
#include <stdarg.h>
#include <stdio.h>

#include "rmap/client/calls/bounce.h"
#include "rmap/client/core/next.h"

#define ARGUMENTS_MAX 64

/* With a @strictness of 0, this is vfprintf(). */
int __vfprintf_chk(FILE *stream, int strictness, const char *format, va_list args);

#define EACH(of) of(__vfprintf_chk)
STAND_IN_FRONT_OF(EACH)

static bool has_remote_text(const char *format, va_list args)
{
	int types[ARGUMENTS_MAX] = { 0 };
	bool found = false;
	size_t count;
	va_list copy;

	if (!needs_bounce(0, SIZE_MAX) || !format)
		return false;
	count = parse_printf_format(format, ARGUMENTS_MAX, types);
	if (count > ARGUMENTS_MAX || needs_bounce(format, 1))
		return true;
	va_copy(copy, args);
	/* On x86-64, all integers and pointers are passed alike. */
	for (size_t i = 0; i < count && !found; i++)
		if (types[i] == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE))
			(void)va_arg(copy, long double); /* NOLINT(bugprone-branch-clone) */
		else if (types[i] == PA_DOUBLE)
			(void)va_arg(copy, double);
		else
			found = needs_bounce(va_arg(copy, void *), 1) && types[i] == PA_STRING;
	va_end(copy);
	return found;
}

static ssize_t pass_on(void *stream, const char *text, size_t bytes)
{
	return fwrite(text, 1, bytes, stream);
}

int __vfprintf_chk(FILE *stream, int strictness, const char *format, va_list args)
{
	FILE *relay;
	int length;

	if (!has_remote_text(format, args))
		return NEXT(__vfprintf_chk)(stream, strictness, format, args);
	relay = fopencookie(stream, "w", (cookie_io_functions_t){ .write = pass_on });
	if (!relay)
		return -1;
	flockfile(stream);
	length = NEXT(__vfprintf_chk)(relay, strictness, format, args);
	if (fflush(relay))
		length = -1;
	funlockfile(stream);
	fclose(relay);
	return length;
}

int __vprintf_chk(int strictness, const char *format, va_list args)
{
	return __vfprintf_chk(stdout, strictness, format, args);
}

int vfprintf(FILE *stream, const char *format, va_list args)
{
	return __vfprintf_chk(stream, 0, format, args);
}

/* stdio.h has an inline vprintf(). */
int own_vprintf(const char *format, va_list args) __asm__("vprintf");

int own_vprintf(const char *format, va_list args)
{
	return __vfprintf_chk(stdout, 0, format, args);
}

#define PRINT(stream, strictness)                                  \
	va_list args;                                              \
	int length;                                                \
                                                                   \
	va_start(args, format);                                    \
	length = __vfprintf_chk(stream, strictness, format, args); \
	va_end(args);                                              \
	return length

int printf(const char *format, ...)
{
	PRINT(stdout, 0);
}

int fprintf(FILE *stream, const char *format, ...)
{
	PRINT(stream, 0);
}

int __printf_chk(int strictness, const char *format, ...)
{
	PRINT(stdout, strictness);
}

int __fprintf_chk(FILE *stream, int strictness, const char *format, ...)
{
	PRINT(stream, strictness);
}

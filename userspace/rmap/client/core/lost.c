// SPDX-License-Identifier: MIT
#include "rmap/client/core/lost.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "rmap/client/core/rmap.h"

atomic_bool *lost_flag;

__attribute__((format(printf, 1, 0))) static void say_with(const char *format, va_list args)
{
	char text[ERROR_MAX], line[ERROR_MAX + 64];

	vsnprintf(text, sizeof(text), format, args);
	syscall(SYS_write, STDERR_FILENO, line,
		snprintf(line, sizeof(line), "rmap: %.32s: %s\n", program_invocation_short_name,
			 text));
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_with(format, args);
	va_end(args);
}

void lose(const char *format, ...)
{
	static atomic_flag said = ATOMIC_FLAG_INIT;
	va_list args;

	va_start(args, format);
	if (atomic_flag_test_and_set(&said))
		sleep(1);
	else
		say_with(format, args);
	va_end(args);
	if (lost_flag)
		*lost_flag = true;
	_exit(RMAP_EXIT_LOST);
}

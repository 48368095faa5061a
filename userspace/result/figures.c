// SPDX-License-Identifier: MIT
#include "result/figures.h"

#include <stdarg.h>

#include "base/error.h"

void put_figure(json_object *object, const char *key, uint64_t value, const char *basis,
		const char *reason)
{
	if (reason) {
		json_put_null(object, key);
		json_put_text(json_get(object, "reasons"), key, reason);
	} else {
		json_put_u64(object, key, value);
		json_put_text(json_get(object, "basis"), key, basis);
	}
}

void add_warning(json_object *warnings, const char *format, ...)
{
	char text[ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	json_object_array_add(warnings, json_object_new_string(text));
}

void print_row(FILE *stream, const char *what, const char *asked, const char *achieved)
{
	fprintf(stream, "  %-14s %-12s %s\n", what, asked, achieved);
}

void print_warnings(FILE *stream, json_object *warnings)
{
	json_for_each(text, warnings)
		fprintf(stream, "  warning: %s\n", json_object_get_string(text));
}

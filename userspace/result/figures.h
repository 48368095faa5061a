/* SPDX-License-Identifier: MIT */
/* Figures and warnings, in a result and in its summary. */
#ifndef TIEREMU_RESULT_FIGURES_H
#define TIEREMU_RESULT_FIGURES_H

#include <stdio.h>

#include "base/json.h"

/* Into an @object that has "basis" and "reasons". @reason is NULL if the figure could be had. */
void put_figure(json_object *object, const char *key, uint64_t value, const char *basis,
		const char *reason);
__attribute__((format(printf, 2, 3))) void add_warning(json_object *warnings, const char *format,
						       ...);

/* A row of the summary's table. */
void print_row(FILE *stream, const char *what, const char *asked, const char *achieved);
void print_warnings(FILE *stream, json_object *warnings);

#endif

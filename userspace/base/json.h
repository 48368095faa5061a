/* SPDX-License-Identifier: MIT */
/* Shorthands over json-c. */
#ifndef TIEREMU_JSON_H
#define TIEREMU_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <json-c/json.h>

#include "base/idset.h"

/* After a variable's name: it gives up its reference as it goes out of scope. */
#define OWNED_JSON __attribute__((cleanup(json_release)))
void json_release(json_object **object);

void json_put_u64(json_object *object, const char *key, uint64_t value);
/* NAN and the infinities become null. */
void json_put_double(json_object *object, const char *key, double value);
void json_put_bool(json_object *object, const char *key, bool value);
/* NULL becomes null. */
void json_put_text(json_object *object, const char *key, const char *text);
/* Null unless @known. */
void json_put_u64_if(json_object *object, const char *key, bool known, uint64_t value);
void json_put_bool_if(json_object *object, const char *key, bool known, bool value);
void json_put_null(json_object *object, const char *key);
/* The member @key of @from, which both then own. */
void json_copy(json_object *object, json_object *from, const char *key);
/* As an array of numbers. */
void json_put_idset(json_object *object, const char *key, const struct idset *set);
/* These return the new member, which @object owns. */
json_object *json_put_object(json_object *object, const char *key);
json_object *json_put_array(json_object *object, const char *key);
json_object *json_append_object(json_object *array);

/* Declares @element. What is no array has none, null ones are passed over, and break does not end
 * it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that it declares. */
#define json_for_each(element, array)                                                             \
	for (size_t element##_index = 0; element##_index < json_length(array); element##_index++) \
		for (json_object *element = json_object_array_get_idx(array, element##_index);    \
		     element; element = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */
size_t json_length(json_object *array);

/* For a member that is missing or null, these give NULL, 0, NAN, "" and the empty set. */
json_object *json_get(json_object *object, const char *key);
uint64_t json_get_u64(json_object *object, const char *key);
double json_get_double(json_object *object, const char *key);
/* The same, but 0 for what is absent or negative. */
double json_get_amount(json_object *object, const char *key);
const char *json_get_text(json_object *object, const char *key);
struct idset json_get_idset(json_object *object, const char *key);

/*
 * A user's tags, words and file names may hold any bytes, while JSON must be UTF-8. In this text,
 * which the caller frees, and in all that is printed or written, U+FFFD stands for each that is
 * not.
 */
char *json_as_utf8(json_object *object);
/* To standard output. */
void json_print(json_object *object);
void json_print_and_free(json_object *object);
/* Returns whether all of it was written. */
bool json_write(int fd, json_object *object);
/* Replaces @file in one step, so that a reader never finds half of it. */
int json_save(json_object *object, const char *file);
/* The same in UTF-8, for other programs. json_save() keeps every byte, for json_load(). */
int json_save_result(json_object *object, const char *file);
/* NULL, with the error recorded, unless @file holds an object. */
json_object *json_load(const char *file);

#endif

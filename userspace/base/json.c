// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/memory.h"

#define LAYOUT (JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE)

static json_object *put(json_object *object, const char *key, json_object *member)
{
	json_object_object_add(object, key, member);
	return member;
}

void json_release(json_object **object)
{
	json_object_put(*object);
}

void json_put_u64(json_object *object, const char *key, uint64_t value)
{
	put(object, key, json_object_new_uint64(value));
}

void json_put_double(json_object *object, const char *key, double value)
{
	char text[32];

	/* json-c's own 17 digits would print 0.1 as 0.10000000000000001. */
	snprintf(text, sizeof(text), "%.15g", value);
	put(object, key, isfinite(value) ? json_object_new_double_s(value, text) : NULL);
}

void json_put_bool(json_object *object, const char *key, bool value)
{
	put(object, key, json_object_new_boolean(value));
}

void json_put_text(json_object *object, const char *key, const char *text)
{
	put(object, key, text ? json_object_new_string(text) : NULL);
}

void json_put_u64_if(json_object *object, const char *key, bool known, uint64_t value)
{
	put(object, key, known ? json_object_new_uint64(value) : NULL);
}

void json_put_bool_if(json_object *object, const char *key, bool known, bool value)
{
	put(object, key, known ? json_object_new_boolean(value) : NULL);
}

void json_put_null(json_object *object, const char *key)
{
	put(object, key, NULL);
}

void json_copy(json_object *object, json_object *from, const char *key)
{
	json_object_object_add(object, key, json_object_get(json_get(from, key)));
}

void json_put_idset(json_object *object, const char *key, const struct idset *set)
{
	json_object *array = json_put_array(object, key);

	idset_for_each(id, set)
		json_object_array_add(array, json_object_new_int(id));
}

json_object *json_put_object(json_object *object, const char *key)
{
	return put(object, key, json_object_new_object());
}

json_object *json_put_array(json_object *object, const char *key)
{
	return put(object, key, json_object_new_array());
}

json_object *json_append_object(json_object *array)
{
	json_object *element = json_object_new_object();

	json_object_array_add(array, element);
	return element;
}

json_object *json_get(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

size_t json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

uint64_t json_get_u64(json_object *object, const char *key)
{
	return json_object_get_uint64(json_get(object, key));
}

double json_get_double(json_object *object, const char *key)
{
	json_object *member = json_get(object, key);

	return member ? json_object_get_double(member) : NAN;
}

double json_get_amount(json_object *object, const char *key)
{
	return fmax(json_get_double(object, key), 0);
}

const char *json_get_text(json_object *object, const char *key)
{
	return json_object_get_string(json_get(object, key)) ?: "";
}

struct idset json_get_idset(json_object *object, const char *key)
{
	struct idset set = { 0 };

	json_for_each(element, json_get(object, key)) {
		int id = json_object_get_int(element);

		if (id >= 0 && id < IDSET_MAX)
			idset_add(&set, id);
	}
	return set;
}

/* The length of the UTF-8 character that @text starts with, or 0 if it starts with none. */
static size_t character_bytes(const unsigned char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	uint32_t code = *text & 0xff >> length;

	if (*text < 0xc0)
		return *text < 0x80;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

char *json_as_utf8(json_object *object)
{
	static const char replacement[] = "\ufffd";
	const char *from = json_object_to_json_string_ext(object, LAYOUT);
	char *text = allocate(strlen(from) + 1, strlen(replacement)), *to = text;

	while (*from) {
		size_t length = character_bytes((const unsigned char *)from);

		to = length ? mempcpy(to, from, length) : stpcpy(to, replacement);
		from += length ?: 1;
	}
	return text;
}

void json_print(json_object *object)
{
	char *text = json_as_utf8(object);

	puts(text);
	free(text);
}

void json_print_and_free(json_object *object)
{
	json_print(object);
	json_object_put(object);
}

bool json_write(int fd, json_object *object)
{
	char *text = json_as_utf8(object);
	bool written = dprintf(fd, "%s\n", text) > 0;

	free(text);
	return written;
}

static bool write_exactly(int fd, json_object *object)
{
	return dprintf(fd, "%s\n", json_object_to_json_string_ext(object, LAYOUT)) > 0;
}

static int save(json_object *object, const char *file, bool (*writer)(int, json_object *))
{
	struct path draft = path("%s.new", file);
	int fd = open(draft.s, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
	bool written;

	if (fd < 0)
		return fail("cannot write %s: %m", file);
	written = writer(fd, object);
	if (close(fd) == 0 && written && rename(draft.s, file) == 0)
		return 0;
	record_error("cannot write %s: %m", file);
	unlink(draft.s);
	return -1;
}

int json_save(json_object *object, const char *file)
{
	return save(object, file, write_exactly);
}

int json_save_result(json_object *object, const char *file)
{
	return save(object, file, json_write);
}

json_object *json_load(const char *file)
{
	int fd = open(file, O_RDONLY | O_CLOEXEC);
	char start[sizeof(BOM)] = "";
	json_object *object;

	if (fd < 0) {
		record_error("cannot read %s: %m", file);
		return NULL;
	}
	if (pread(fd, start, strlen(BOM), 0) > 0)
		lseek(fd, (off_t)bom_length(start), SEEK_SET);
	object = json_object_from_fd(fd);
	close(fd);
	if (json_object_is_type(object, json_type_object))
		return object;
	json_object_put(object);
	record_error("%s does not hold a JSON object", file);
	return NULL;
}

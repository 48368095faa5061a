// SPDX-License-Identifier: MIT
#include "job/frames.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/units.h"
#include "lib/mailbox.h"

static const char *const library_namespaces[] = { "std::", "__gnu_cxx::", "boost::", "Eigen::" };

/* A template's name comes after its return type, and either may hold blanks within <>. */
static const char *qualified_name(const char *function)
{
	const char *name = function;
	int depth = 0;

	for (const char *at = function; *at && (depth || *at != '('); at++) {
		depth += (*at == '<') - (*at == '>');
		if (!depth && *at == ' ')
			name = at + 1;
	}
	return name;
}

static bool is_library(json_object *frame)
{
	const char *file = json_get_text(frame, "file");

	for (size_t i = 0; i < ARRAY_SIZE(library_namespaces); i++)
		if (starts_with(qualified_name(json_get_text(frame, "function")),
				library_namespaces[i]))
			return true;
	if (!json_get(frame, "address"))
		return is_python_library(file);
	return starts_with(file, "/usr/include/") || strstr(file, "/include/c++/");
}

json_object *stack_own_frame(json_object *stack)
{
	json_for_each(frame, stack) {
		if (!is_library(frame))
			return frame;
	}
	return json_object_array_get_idx(stack, 0);
}

static struct path by_line(json_object *frame)
{
	return path("%s:%" PRIu64, json_get_text(frame, "file"), json_get_u64(frame, "line"));
}

static struct path by_address(json_object *frame)
{
	return path("%s+%s", json_get_text(frame, "module"), json_get_text(frame, "address"));
}

struct path frame_name(json_object *frame)
{
	if (json_get(frame, "file"))
		return path("%s", basename(by_line(frame).s));
	if (json_get(frame, "function"))
		return path("%s", json_get_text(frame, "function"));
	return path("%s", frame ? basename(by_address(frame).s) : "unknown");
}

/* Whether @name is the path @whole, or its last parts. */
static bool ends_path(const char *whole, const char *name)
{
	size_t length = strlen(name), before = strlen(whole) - length;

	return strlen(whole) >= length && strcmp(whole + before, name) == 0 &&
	       (!before || whole[before - 1] == '/');
}

/* C++ adds the parameters, a compiler marks its copies as in f.part.0, and Fortran adds a _. */
static bool names_function(const char *function, const char *name)
{
	size_t length = strlen(name);

	return starts_with(function, name) &&
	       (strchr("(.", function[length]) || strcmp(function + length, "_") == 0);
}

bool stack_has(json_object *stack, const char *name)
{
	json_for_each(frame, stack) {
		if (ends_path(by_line(frame).s, name) || ends_path(by_address(frame).s, name) ||
		    names_function(json_get_text(frame, "function"), name))
			return true;
	}
	return false;
}

static bool is_unique(const char *name, json_object *stack, json_object *objects)
{
	json_for_each(object, objects) {
		if (json_get(object, "stack") != stack &&
		    stack_has(json_get(object, "stack"), name))
			return false;
	}
	return true;
}

/* A line or a function may hold several calls, which their addresses tell apart. */
struct path stack_unique_name(json_object *stack, json_object *objects)
{
	json_object *own = stack_own_frame(stack);
	bool reached = false;

	json_for_each(frame, stack) {
		reached |= frame == own;
		if (reached && is_unique(frame_name(frame).s, stack, objects))
			return frame_name(frame);
	}
	json_for_each(frame, stack) {
		struct path name = path("%s", basename(by_address(frame).s));

		if (json_get(frame, "address") && is_unique(name.s, stack, objects))
			return name;
	}
	return (struct path){ "" };
}

bool name_needs_symbols(const char *name)
{
	return fnmatch("*+0x*", name, 0) && fnmatch("*.py:[0-9]*", name, 0);
}

// SPDX-License-Identifier: MIT
/*
 * Every array of NumPy's comes from the same few native frames, so its site is the Python stack.
 *
 * That is read through the public interface of CPython 3.10 or later. NumPy tells tracemalloc of
 * the same allocations, which also takes the interpreter's lock and walks the frames.
 */
#include <string.h>

#include "preload/objects.h"

/* So that a deep library leaves room for its callers. */
#define MAX_LIBRARY_FRAMES (SITE_FRAMES - 4)

#define WEAK extern __attribute__((weak, visibility("default")))

struct python;

WEAK struct python *PyGILState_GetThisThreadState(void);
WEAK int PyGILState_Ensure(void);
WEAK void PyGILState_Release(int state);
WEAK int PyGC_Disable(void);
WEAK int PyGC_Enable(void);
WEAK void PyErr_Fetch(struct python **type, struct python **value, struct python **trace);
WEAK void PyErr_Restore(struct python *type, struct python *value, struct python *trace);
WEAK struct python *PyThreadState_GetFrame(struct python *thread);
WEAK struct python *PyFrame_GetBack(struct python *frame);
WEAK struct python *PyFrame_GetCode(struct python *frame);
WEAK int PyFrame_GetLineNumber(struct python *frame);
WEAK struct python *PyObject_GetAttrString(struct python *object, const char *name);
WEAK const char *PyUnicode_AsUTF8AndSize(struct python *text, long *bytes);
WEAK void Py_DecRef(struct python *object);

/* 0 if it has no name, or the mailbox no room. */
static uint64_t line_of(struct python *frame)
{
	struct python *code = PyFrame_GetCode(frame);
	struct python *file = PyObject_GetAttrString(code, "co_filename");
	const char *name = file ? PyUnicode_AsUTF8AndSize(file, NULL) : NULL;
	int index = name && *name ? module_index(name) : -1, line = PyFrame_GetLineNumber(frame);

	Py_DecRef(file);
	Py_DecRef(code);
	return index < 0 || line <= 0 ? 0 : (uint64_t)index << 48 | FRAME_IS_LINE | line;
}

static void walk(struct python *frame, uint64_t *frames)
{
	int count = 0, in_libraries = 0;

	while (frame && count < SITE_FRAMES) {
		struct python *caller = PyFrame_GetBack(frame);
		uint64_t line = line_of(frame);

		if (line &&
		    (!is_python_library(tieremu_mailbox->modules[FRAME_MODULE(line)].path) ||
		     in_libraries++ < MAX_LIBRARY_FRAMES))
			frames[count++] = line;
		Py_DecRef(frame);
		frame = caller;
	}
	Py_DecRef(frame);
	if (count)
		memset(frames + count, 0, (SITE_FRAMES - count) * sizeof(*frames));
}

void read_python_frames(uint64_t frames[SITE_FRAMES])
{
	struct python *thread = PyGC_Disable ? PyGILState_GetThisThreadState() : NULL;
	struct python *type, *value, *trace;
	int state, was_collecting;

	if (!thread)
		return;
	state = PyGILState_Ensure();
	/* A collection could run any finalizer, in the middle of NumPy's work. */
	was_collecting = PyGC_Disable();
	PyErr_Fetch(&type, &value, &trace);
	walk(PyThreadState_GetFrame(thread), frames);
	PyErr_Restore(type, value, trace);
	if (was_collecting)
		PyGC_Enable();
	PyGILState_Release(state);
}

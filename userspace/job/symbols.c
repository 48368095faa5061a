// SPDX-License-Identifier: MIT
#include "job/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

static const char *const runtimes[] = { "libc.so",    "libstdc++.so", "libgfortran.so",
					"libgomp.so", "ld-linux",     "libc++.so" };

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static struct path module_path(const struct mailbox *mailbox, uint64_t frame)
{
	return path("%.*s", PATH_BYTES,
		    mailbox->modules[FRAME_MODULE(frame) % MAILBOX_MODULES].path);
}

static bool is_runtime(const char *module)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (starts_with(basename(module), runtimes[i]))
			return true;
	return false;
}

/* @question holds an address a line. Returns the answers, or NULL. */
static FILE *ask_addr2line(const char *module, FILE *question)
{
	const char *argv[] = { "addr2line", "-afiCe", module, NULL };
	int answer = memfd_create("addr2line", MFD_CLOEXEC), error;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	rewind(question);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(question), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, answer, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error) {
		record_error("cannot run addr2line: %s; install binutils", strerror(error));
		close(answer);
		return NULL;
	}
	waitpid(pid, NULL, 0);
	lseek(answer, 0, SEEK_SET);
	return fdopen(answer, "r");
}

static void add_frame(json_object *frames, const char *module, uint64_t address,
		      const char *function, char *place)
{
	json_object *frame = json_append_object(frames);
	char *colon = place ? strrchr(place, ':') : NULL;
	uint64_t line = colon ? strtoull(colon + 1, NULL, 10) : 0;

	json_put_text(frame, "module", module);
	json_put_text(frame, "address", path("%#" PRIx64, address).s);
	json_put_text(frame, "function", function && *function != '?' ? function : NULL);
	json_put_text(frame, "file", line ? path("%.*s", (int)(colon - place), place).s : NULL);
	json_put_u64_if(frame, "line", line, line);
}

static struct path key_of(uint64_t frame)
{
	return path("%" PRIx64, frame);
}

/* An address is followed by two lines for each frame: the function, and FILE:LINE. */
static void read_answers(FILE *answers, const char *module, uint64_t index, json_object *known)
{
	char *function = NULL, *place = NULL;
	size_t sizes[2] = { 0 };
	json_object *frames = NULL;
	uint64_t address = 0;

	while (getline(&function, &sizes[0], answers) > 0) {
		*strchrnul(function, '\n') = '\0';
		if (starts_with(function, "0x")) {
			address = strtoull(function, NULL, 16) + 1;
			frames = json_put_array(known, key_of(index << 48 | address).s);
		} else if (frames && getline(&place, &sizes[1], answers) > 0) {
			add_frame(frames, module, address, function, place);
		}
	}
	free(function);
	free(place);
}

static int resolve_module(const struct mailbox *mailbox, const uint32_t *sites, size_t count,
			  uint64_t index, json_object *known)
{
	struct path module = module_path(mailbox, index << 48);
	FILE *question, *answers;
	bool any = false;

	if (!module.s[0] || is_runtime(module.s))
		return 0;
	question = fdopen(memfd_create("addresses", MFD_CLOEXEC), "w+");
	if (!question)
		return fail("cannot run addr2line: %m");
	for (size_t i = 0; i < count * SITE_FRAMES; i++) {
		uint64_t frame = mailbox->sites[sites[i / SITE_FRAMES]].frames[i % SITE_FRAMES];

		/* The call lies before the address that it returns to. */
		if (frame && FRAME_MODULE(frame) == index)
			any = fprintf(question, "%#" PRIx64 "\n", FRAME_ADDRESS(frame) - 1) > 0;
	}
	answers = any ? ask_addr2line(module.s, question) : NULL;
	fclose(question);
	if (!answers)
		return any ? -1 : 0;
	read_answers(answers, module.s, index, known);
	fclose(answers);
	return 0;
}

static json_object *stack_of(const struct mailbox *mailbox, uint32_t site, json_object *known)
{
	json_object *stack = json_object_new_array();

	for (int i = 0; i < SITE_FRAMES && mailbox->sites[site].frames[i]; i++) {
		uint64_t frame = mailbox->sites[site].frames[i];
		json_object *frames = json_get(known, key_of(frame).s);
		struct path module = module_path(mailbox, frame);

		if (!frames && !is_runtime(module.s))
			add_frame(stack, module.s, FRAME_ADDRESS(frame), NULL, NULL);
		json_for_each(inlined, frames)
			json_object_array_add(stack, json_object_get(inlined));
	}
	return stack;
}

int symbols_resolve(const struct mailbox *mailbox, const uint32_t *sites, size_t count,
		    json_object **stacks)
{
	json_object *known OWNED_JSON = json_object_new_object();
	int result = 0;

	for (uint64_t index = 0; !result && index < MAILBOX_MODULES; index++)
		result = resolve_module(mailbox, sites, count, index, known);
	for (size_t i = 0; i < count; i++)
		stacks[i] = stack_of(mailbox, sites[i], known);
	return result;
}

json_object *stack_own_frame(json_object *stack)
{
	json_for_each(frame, stack) {
		if (!starts_with(json_get_text(frame, "file"), "/usr/include/"))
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

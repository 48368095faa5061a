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
#include "base/memory.h"
#include "base/units.h"
#include "job/frames.h"

static const char *const runtimes[] = { "libc.so",    "libstdc++.so", "libgfortran.so",
					"libgomp.so", "ld-linux",     "libc++.so" };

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

/* Returns what one of binutils says of @module, or NULL. */
static FILE *ask(const char *tool, const char *flags, const char *module, FILE *question)
{
	const char *argv[] = { tool, flags, module, NULL };
	int answer = memfd_create(tool, MFD_CLOEXEC), error;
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
		record_error("cannot run %s: %s; install binutils", tool, strerror(error));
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
	json_put_text(frame, "address", address ? path("%#" PRIx64, address).s : NULL);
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

static bool is_guess(json_object *frame, const char *module)
{
	return json_get(frame, "function") && !json_get(frame, "file") &&
	       strcmp(json_get_text(frame, "module"), module) == 0;
}

/* With no line, addr2line names the last symbol before an address, however long ago that ended. */
static void drop_guesses(const char *module, FILE *question, json_object *known)
{
	json_object *guesses OWNED_JSON = json_object_new_array();
	uint64_t *calls, start, bytes;
	char line[128];
	FILE *table;

	json_object_object_foreach(known, key, frames) {
		json_for_each(frame, frames)
			if (key && is_guess(frame, module))
				json_object_array_add(guesses, json_object_get(frame));
	}
	if (!json_length(guesses))
		return;
	calls = allocate(json_length(guesses), sizeof(*calls));
	json_for_each(frame, guesses)
		calls[frame_index] = strtoull(json_get_text(frame, "address"), NULL, 16) - 1;
	table = ask("readelf", "-sW", module, question);
	/* A symbol's number, address, size and type. The rest of a long line matches nothing. */
	while (table && fgets(line, sizeof(line), table)) {
		if (sscanf(line, "%*u: %" SCNx64 " %" SCNi64, &start, (int64_t *)&bytes) != 2 ||
		    !strstr(line, "FUNC"))
			continue;
		for (size_t i = 0; i < json_length(guesses); i++)
			calls[i] = calls[i] - start < bytes ? 0 : calls[i];
	}
	json_for_each(frame, guesses)
		if (calls[frame_index])
			json_put_null(frame, "function");
	if (table)
		fclose(table);
	free(calls);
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
		if (frame && !(frame & FRAME_IS_LINE) && FRAME_MODULE(frame) == index)
			any = fprintf(question, "%#" PRIx64 "\n", FRAME_ADDRESS(frame) - 1) > 0;
	}
	answers = any ? ask("addr2line", "-afiCe", module.s, question) : NULL;
	if (answers) {
		read_answers(answers, module.s, index, known);
		fclose(answers);
		drop_guesses(module.s, question, known);
	}
	fclose(question);
	return any && !answers ? -1 : 0;
}

static json_object *stack_of(const struct mailbox *mailbox, uint32_t site, json_object *known)
{
	json_object *stack = json_object_new_array();

	for (int i = 0; i < SITE_FRAMES && mailbox->sites[site].frames[i]; i++) {
		uint64_t frame = mailbox->sites[site].frames[i];
		json_object *frames = json_get(known, key_of(frame).s);
		struct path module = module_path(mailbox, frame);

		if (frame & FRAME_IS_LINE)
			add_frame(stack, module.s, 0, NULL,
				  path("%s:%" PRIu64, module.s, FRAME_ADDRESS(frame)).s);
		else if (!frames && !is_runtime(module.s))
			add_frame(stack, module.s, FRAME_ADDRESS(frame), NULL, NULL);
		json_for_each(inlined, frames)
			json_object_array_add(stack, json_object_get(inlined));
	}
	return stack;
}

json_object *bare_stack(const struct mailbox *mailbox, uint32_t site)
{
	return stack_of(mailbox, site, NULL);
}

bool site_is_python(const struct mailbox *mailbox, uint32_t site)
{
	return mailbox->sites[site].frames[0] & FRAME_IS_LINE;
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

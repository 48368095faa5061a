// SPDX-License-Identifier: MIT
/* A call stack in terms that hold for every process: each frame as a file and an address in it. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "preload/objects.h"

/* Those of this library, which are left out. */
#define OWN_FRAMES 6
#define PROBES 64

/* FNV-1a; never 0. */
static uint64_t hash_of(const void *data, size_t bytes)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (const unsigned char *byte = data; bytes--; byte++)
		hash = (hash ^ *byte) * 0x100000001b3;
	return hash ^ hash >> 32 ?: 1;
}

static bool claim(_Atomic uint64_t *entry, uint64_t hash)
{
	uint64_t found = *entry;

	return (!found && atomic_compare_exchange_strong(entry, &found, hash)) || found == hash;
}

/* The loader has no name for the program, and may have a relative one for a library. */
static void whole_path(const char *name, char *path)
{
	static char program[PATH_BYTES];

	if (!*name && !*program && readlink("/proc/self/exe", program, PATH_BYTES - 1) < 0)
		return;
	if (*name && *name != '/' && getcwd(path, PATH_BYTES - 1))
		path[strlen(path)] = '/';
	name = *name ? name : program;
	memcpy(path + strlen(path), name, strnlen(name, PATH_BYTES - 1 - strlen(path)));
}

int module_index(const char *name)
{
	char path[PATH_BYTES] = "";
	uint64_t hash;

	whole_path(name, path);
	hash = hash_of(path, strlen(path));
	for (uint64_t i = 0; i < PROBES; i++) {
		struct mailbox_module *module =
			&tieremu_mailbox->modules[(hash + i) % MAILBOX_MODULES];

		if (!claim(&module->hash, hash))
			continue;
		if (!module->whole) {
			memcpy(module->path, path, sizeof(path));
			module->whole = true;
		}
		return module - tieremu_mailbox->modules;
	}
	return -1;
}

/* dl_iterate_phdr() takes a lock that a fork may leave held; this takes none. */
static const struct link_map *module_at(void *address)
{
	struct dl_find_object found;

	return _dl_find_object(address, &found) ? NULL : found.dlfo_link_map;
}

struct stack {
	int depth;
	void *returns[OWN_FRAMES + SITE_FRAMES];
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
	struct stack *stack = argument;
	void *address = (void *)_Unwind_GetIP(context);

	if (!address || stack->depth == OWN_FRAMES + SITE_FRAMES)
		return _URC_END_OF_STACK;
	stack->returns[stack->depth++] = address;
	return _URC_NO_REASON;
}

static void read_frames(uint64_t *frames)
{
	const struct link_map *own = module_at(&tieremu_mailbox);
	struct stack stack = { 0 };
	int count = 0;

	/* Not backtrace(): LeakSanitizer blames the program for what its dlopen() allocates. */
	_Unwind_Backtrace(add_frame, &stack);
	for (int i = 0; i < stack.depth && count < SITE_FRAMES; i++) {
		const struct link_map *module = module_at(stack.returns[i]);
		int index = module && module != own ? module_index(module->l_name) : -1;

		/*
		 * What lies inside this library's outermost frame is an allocator's own business.
		 */
		while (module == own && count)
			frames[--count] = 0;
		if (index >= 0)
			frames[count++] = (uint64_t)index << 48 |
					  ((uintptr_t)stack.returns[i] - module->l_addr);
	}
}

int site_of_caller(void)
{
	uint64_t frames[SITE_FRAMES] = { 0 }, hash;

	read_frames(frames);
	if (frames[0] &&
	    strstr(tieremu_mailbox->modules[FRAME_MODULE(frames[0])].path, "/_multiarray_umath."))
		read_python_frames(frames);
	hash = hash_of(frames, sizeof(frames));
	for (uint64_t i = 0; i < PROBES; i++) {
		struct mailbox_site *site = &tieremu_mailbox->sites[(hash + i) % MAILBOX_SITES];

		if (!claim(&site->hash, hash))
			continue;
		if (!site->whole) {
			memcpy(site->frames, frames, sizeof(frames));
			site->whole = true;
		}
		return site - tieremu_mailbox->sites;
	}
	return -1;
}

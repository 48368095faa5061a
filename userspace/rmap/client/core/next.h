/* SPDX-License-Identifier: MIT */
/* The functions that a file stands in front of. */
#ifndef RMAP_NEXT_H
#define RMAP_NEXT_H

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

#define NEXT_DECLARE(name) static _Atomic(typeof(name) *) next_##name;
#define NEXT_RESOLVE(name) next_##name = (typeof(name) *)dlsym(RTLD_NEXT, #name);

/*
 * All at once, and at load if not before: dlsym() takes a lock that a faulting thread may hold. It
 * may also allocate, and does without if NEXT() gives NULL meanwhile.
 */
#define STAND_IN_FRONT_OF(each)                                                             \
	each(NEXT_DECLARE) __attribute__((constructor, noinline)) static void resolve(void) \
	{                                                                                   \
		static _Thread_local volatile bool busy                                     \
			__attribute__((tls_model("initial-exec")));                         \
		int saved = errno;                                                          \
                                                                                            \
		if (busy)                                                                   \
			return;                                                             \
		busy = true;                                                                \
		each(NEXT_RESOLVE) busy = false;                                            \
		errno = saved;                                                              \
	}

#define NEXT(name) (next_##name ?: (resolve(), next_##name))

/* A second name, as glibc has for files over 2 GiB. */
#define ALSO(name, as) typeof(as)(as) __attribute__((alias(#name)))

#endif

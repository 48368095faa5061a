/* SPDX-License-Identifier: MIT */
/* A folder to work in, which also stands for the machine's /sys and /proc. */
#ifndef TIEREMU_SCRATCH_H
#define TIEREMU_SCRATCH_H

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "base/error.h"
#include "base/files.h"

static char scratch[] = "/tmp/tieremu-test-XXXXXX";

static inline void scratch_enter(void)
{
	if (!mkdtemp(scratch) || chdir(scratch)) {
		perror("cannot set up");
		exit(EXIT_FAILURE);
	}
	setenv("TIEREMU_SYSROOT", scratch, 1);
}

/* A unit test lies one folder deeper than the programs do. */
static inline void link_shipped_files(void)
{
	if (symlink("../share", beside_program("../share").s) && errno != EEXIST) {
		perror("cannot link the shipped files");
		exit(EXIT_FAILURE);
	}
}

static inline struct path fixture(const char *name)
{
	return beside_program(path("../../../tests/host/fixtures/%s", name).s);
}

static inline int remove_entry(const char *file, const struct stat *status, int kind,
			       struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(file);
}

static inline void remove_tree(const char *folder)
{
	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Makes the file's folders too. */
static inline void put(const char *file, const char *text)
{
	const char *slash = strrchr(file, '/');
	struct new_folders made = { 0 };
	FILE *stream;

	CHECK(!slash || !make_folders(path("%.*s", (int)(slash - file), file).s, &made));
	stream = fopen(file, "w");
	CHECK(stream && fputs(text, stream) >= 0 && !fclose(stream));
}

/* Intel for family 6, and else AMD. */
static inline void put_cpu(int family, int model, int stepping)
{
	put("proc/cpuinfo",
	    path("vendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nstepping\t: %d\n",
		 family == 6 ? "GenuineIntel" : "AuthenticAMD", family, model, stepping)
		    .s);
}

static inline bool has(const char *text, const char *part)
{
	return text && strstr(text, part);
}

#endif

/* SPDX-License-Identifier: MIT */
/* A test program is a table of cases. One is named on the command line, and exits 1 if it fails. */
#ifndef RMAP_CASES_H
#define RMAP_CASES_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "rmap/client/core/rmap.h"

#define PAGE ((size_t)4096)

/* Absent from a program that knows nothing of rMap. */
#pragma weak rmap_error

static inline void must(bool holds, const char *claim, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: false: %s (%m; %s)\n", line, claim,
		rmap_error ? rmap_error() : "");
	_exit(1);
}

#define MUST(claim) must(claim, #claim, __LINE__)
#define FAILS(claim, number) (errno = 0, MUST(claim), MUST(errno == (number)))

static inline uint64_t scramble(uint64_t x)
{
	x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	x = (x ^ x >> 29) * UINT64_C(0xd6e8feb86659fd93);
	return x ^ x >> 32;
}

static inline void fill(void *start, size_t bytes, uint64_t seed)
{
	uint64_t *words = start, first = scramble(seed);

	for (size_t i = 0; i < bytes / 8; i++)
		words[i] = first + i * 0x10001;
}

static inline bool is_filled(const void *start, size_t bytes, uint64_t seed)
{
	const volatile uint64_t *words = start;
	uint64_t first = scramble(seed);

	for (size_t i = 0; i < bytes / 8; i++)
		if (words[i] != first + i * 0x10001)
			return false;
	return true;
}

static inline bool is_zeros(const void *start, size_t bytes)
{
	const char *text = start;

	return !*text && !memcmp(text, text + 1, bytes - 1);
}

/* By the kernel's count, and not the library's. */
static inline size_t resident(const void *start, size_t bytes)
{
	unsigned char pages[1024];
	size_t count = 0;

	for (size_t page = 0; page < bytes / PAGE; page++) {
		size_t left = bytes - page * PAGE, most = sizeof(pages) * PAGE;

		if (page % sizeof(pages) == 0)
			MUST(!mincore((char *)start + page * PAGE, left < most ? left : most,
				      pages));
		count += pages[page % sizeof(pages)] & 1;
	}
	return count * PAGE;
}

/* Of /proc/self/status. */
static inline uint64_t status_bytes(const char *key)
{
	char text[8192];
	uint64_t kib = 0;

	MUST(!read_text("/proc/self/status", text, sizeof(text)) && find_field(text, key, &kib));
	return kib * KIB;
}

static inline struct rmap_stats counters(void)
{
	struct rmap_stats now;

	rmap_stats(&now, sizeof(now));
	return now;
}

static inline int status_of(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0) == child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline uint64_t size_from(const char *text)
{
	uint64_t bytes = 0;

	MUST(text && !parse_size(text, &bytes));
	return bytes;
}

static inline uint64_t count_from(const char *text)
{
	uint64_t count = 0;

	MUST(text && !parse_count(text, 0, UINT64_MAX, &count));
	return count;
}

/* The words after the case's name. */
static char **arguments;

struct test_case {
	const char *name;
	void (*body)(void);
};

#define CASE(body)          \
	{                   \
#body, body \
	}
#define MAIN(...)                                                        \
	int main(int argc, char **argv)                                  \
	{                                                                \
		static const struct test_case cases[] = { __VA_ARGS__ }; \
                                                                         \
		return run_case(cases, ARRAY_SIZE(cases), argc, argv);   \
	}

static inline int run_case(const struct test_case *cases, size_t count, int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; argc > 1 && i < count; i++)
		if (strcmp(argv[1], cases[i].name) == 0) {
			arguments = argv + 2;
			cases[i].body();
			return 0;
		}
	fputs("no such case\n", stderr);
	return 2;
}

#endif

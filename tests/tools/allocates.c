// SPDX-License-Identifier: MIT
/* An ordinary program, for rmap-run --local 1M --min-size 1M. */
#include <malloc.h>

#include "../rmap/cases.h"

#define SIZE (8 * MIB)

static void is_remote(char *start)
{
	MUST(start && start != MAP_FAILED);
	fill(start, SIZE, 1);
	MUST(resident(start, SIZE) <= MIB && is_filled(start, SIZE, 1));
}

static void heap(void)
{
	void *aligned = NULL, *object = calloc(SIZE, 1);

	MUST(object && is_zeros(object, SIZE) && !posix_memalign(&aligned, 4 * MIB, SIZE));
	is_remote(object);
	is_remote(aligned);
	MUST((uintptr_t)aligned % (4 * MIB) == 0 && malloc_usable_size(aligned) >= SIZE);
	free(aligned);
	object = realloc(object, 3 * SIZE);
	MUST(object && is_filled(object, SIZE, 1));
	object = realloc(object, 800);
	MUST(object && is_filled(object, 800, 1));
	object = realloc(object, SIZE);
	MUST(object && is_filled(object, 800, 1));
	is_remote(object);
	free(object);
}

static char *map(size_t bytes)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void mappings(void)
{
	char *start = map(SIZE);

	is_remote(start);
	MUST(!madvise(start + PAGE, MIB, MADV_DONTNEED) && is_zeros(start + PAGE, MIB));
	MUST(is_filled(start, PAGE, 1) && !is_zeros(start + PAGE + MIB, PAGE));
	fill(start, SIZE, 2);
	MUST(!munmap(start + SIZE / 2 + PAGE, SIZE / 2 - PAGE));
	start = mremap(start, SIZE / 2 + PAGE, 2 * SIZE, MREMAP_MAYMOVE);
	MUST(start != MAP_FAILED && is_filled(start, SIZE / 2 + PAGE, 2));
	MUST(is_zeros(start + SIZE / 2 + PAGE, SIZE));
	is_remote(start);
	MUST(!munmap(start, 2 * SIZE));
	FAILS(msync(start, PAGE, MS_ASYNC), ENOMEM);
}

static void protects(void)
{
	char *start = map(SIZE);
	pid_t child;

	is_remote(start);
	MUST(!mprotect(start + SIZE - PAGE, PAGE, PROT_NONE));
	MUST(resident(start, SIZE) == SIZE && is_filled(start, SIZE - PAGE, 1));
	child = fork();
	if (!child)
		_exit(!is_filled(start, SIZE - PAGE, 1));
	MUST(!status_of(child) && !munmap(start, SIZE));
}

static void too_much(void)
{
	void *volatile object;

	FAILS(!(object = malloc(GIB)), ENOMEM);
	FAILS(map(GIB) == MAP_FAILED, ENOMEM);
	object = malloc(SIZE);
	is_remote(object);
	free(object);
}

MAIN(CASE(heap), CASE(mappings), CASE(protects), CASE(too_much))

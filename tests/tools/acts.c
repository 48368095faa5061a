// SPDX-License-Identifier: MIT
/* A program to profile. It does what its arguments say, in order: see `acts` below. */
#include <errno.h>
#include <numaif.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/seeded.h"
#include "base/tiers.h"
#include "base/units.h"
#include "lib/tieremu.h"

#define PAGE_BYTES 4096

static struct array {
	char *base;
	size_t bytes;
} arrays[8], *last;
static int nr_arrays;

static void act(char **words);

static uint64_t value_of(int (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value;

	if (parse(text, &value))
		exit(report_error(EXIT_FAILURE));
	return value;
}

static void add(void *base, size_t bytes)
{
	last = &arrays[nr_arrays++];
	*last = (struct array){ base, bytes };
}

/* Each a site of its own. */
__attribute__((noinline)) static void new_first(const char *size)
{
	add(malloc(value_of(parse_size, size)), value_of(parse_size, size));
}

__attribute__((noinline)) static void new_second(const char *size)
{
	size_t bytes = value_of(parse_size, size);

	add(aligned_alloc(PAGE_BYTES, bytes), bytes);
}

__attribute__((noinline)) static void new_mapped(const char *size)
{
	size_t bytes = value_of(parse_size, size);

	add(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes);
}

static void touch(__attribute__((unused)) const char *none)
{
	for (size_t at = 0; at < last->bytes; at += PAGE_BYTES)
		((volatile char *)last->base)[at] = 1;
}

static void release_last(const char *how)
{
	if (strcmp(how, "mapped") == 0)
		munmap(last->base, last->bytes);
	else
		free(last->base);
	last = &arrays[--nr_arrays] - 1;
}

static void spin(const char *time)
{
	for (uint64_t end = now_ns() + value_of(parse_time, time); now_ns() < end;)
		continue;
}

static void nap(const char *time)
{
	sleep_ns(value_of(parse_time, time));
}

/* Nine reads in ten go to one page in ten: the first tenth, or with @scattered every tenth page. */
static void read_skewed(const char *time, bool scattered)
{
	uint64_t pages = last->bytes / PAGE_BYTES, hot = pages / 10, count = 0;

	for (uint64_t end = now_ns() + value_of(parse_time, time);
	     count % 4096 || now_ns() < end;) {
		uint64_t random = seeded(1, count++), page = (random >> 16) % hot;
		uint64_t tenth = random % 10 ? 0 : 1 + (random >> 48) % 9;

		page = scattered ? 10 * page + tenth : tenth * hot + page;
		((volatile char *)last->base)[page * PAGE_BYTES + (random >> 8 & 63) * 64];
	}
	printf("{\"reads\": %lu}\n", count);
}

/* Reads the last array from end to end, again and again. */
static void stream(const char *time)
{
	size_t at = 0;

	for (uint64_t end = now_ns() + value_of(parse_time, time); at % MIB || now_ns() < end;
	     at += 64)
		((volatile char *)last->base)[at % last->bytes];
}

static void skew(const char *time)
{
	read_skewed(time, false);
}

static void scatter(const char *time)
{
	read_skewed(time, true);
}

/* Prints how long the phase took by the program's own clock, from inside and from outside. */
static void timed_phase(const char *tag)
{
	uint64_t before = now_ns(), start, end;

	tieremu_start(tag);
	start = now_ns();
	spin("10ms");
	end = now_ns();
	tieremu_stop();
	printf("%.9f %.9f\n", (end - start) / 1e9, (now_ns() - before) / 1e9);
}

static void many_phases(const char *count)
{
	for (long i = strtol(count, NULL, 10); i > 0; i--) {
		pf_start("many");
		spin("100us");
		pf_stop();
	}
}

/* Counts the work of a second; with @tag, in phases of a millisecond. */
static void work(const char *tag)
{
	uint64_t start = now_ns(), steps = 0, value = 0;

	for (uint64_t end = start + NS_PER_MS; end <= start + NS_PER_S; end += NS_PER_MS) {
		if (*tag)
			tieremu_start(tag);
		for (; now_ns() < end; steps++)
			for (int i = 0; i < 512; i++)
				value = seeded(value, 0);
		if (*tag)
			tieremu_stop();
	}
	printf("%lu %lu\n", steps, value);
}

/* A skewed read for each line of input. */
static void serve(const char *time)
{
	for (char line[8]; fgets(line, sizeof(line), stdin); fflush(stdout))
		skew(time);
}

static void stop(__attribute__((unused)) const char *none)
{
	tieremu_stop();
}

static void place(const char *tier)
{
	int result = tieremu_place(last->base, last->bytes,
				   strcmp(tier, "local") == 0 ? TIEREMU_LOCAL : TIEREMU_REMOTE);

	printf("{\"placed\": \"%s\"}\n", result ? strerrorname_np(errno) : tier);
}

static void release_reserve(__attribute__((unused)) const char *none)
{
	printf("{\"released\": %s}\n", tieremu_release() ? "false" : "true");
}

/* The local MiB of each array, by move_pages(2). */
static void where(__attribute__((unused)) const char *none)
{
	struct tiers tiers;

	if (tiers_read(&tiers))
		exit(report_error(EXIT_FAILURE));
	for (int i = 0; i < nr_arrays; i++) {
		uint64_t local = 0;

		for (size_t at = 0; at + 64 * PAGE_BYTES <= arrays[i].bytes;
		     at += 64 * PAGE_BYTES) {
			void *pages[64];
			int nodes[64];

			for (int j = 0; j < 64; j++)
				pages[j] = arrays[i].base + at + j * PAGE_BYTES;
			move_pages(0, 64, pages, NULL, nodes, 0);
			for (int j = 0; j < 64; j++)
				local += nodes[j] >= 0 && idset_has(&tiers.local_nodes, nodes[j]);
		}
		printf("%s%.2f", i ? ", " : "{\"local_mib\": [", (double)local * PAGE_BYTES / MIB);
	}
	puts("]}");
}

static void die(const char *signal)
{
	fflush(stdout);
	raise(strcmp(signal, "KILL") == 0 ? SIGKILL : SIGSEGV);
}

static void *act_in_thread(void *words)
{
	act(words);
	return NULL;
}

/* The words after it are done twice at once: by two threads, or by two processes. */
static void twice(const char *how, char **words)
{
	pthread_t thread;

	fflush(stdout);
	if (strcmp(how, "threads") == 0) {
		pthread_create(&thread, NULL, act_in_thread, words);
		act(words);
		pthread_join(thread, NULL);
	} else {
		fork();
		act(words);
		wait(NULL);
	}
}

static const struct {
	const char *name;
	void (*run)(const char *value);
} acts[] = {
	{ "first=", new_first },
	{ "second=", new_second },
	{ "mapped=", new_mapped },
	{ "touch", touch },
	{ "free=", release_last },
	{ "spin=", spin },
	{ "nap=", nap },
	{ "skew=", skew },
	{ "scatter=", scatter },
	{ "stream=", stream },
	{ "start=", tieremu_start },
	{ "stop", stop },
	{ "timed=", timed_phase },
	{ "phases=", many_phases },
	{ "place=", place },
	{ "release", release_reserve },
	{ "where", where },
	{ "die=", die },
	{ "work=", work },
	{ "serve=", serve },
};

static void act(char **words)
{
	for (; *words; words++) {
		size_t i = 0;

		if (strncmp(*words, "twice=", 6) == 0) {
			twice(*words + 6, words + 1);
			return;
		}
		while (strncmp(*words, acts[i].name, strlen(acts[i].name)) != 0)
			if (++i == ARRAY_SIZE(acts))
				abort();
		acts[i].run(*words + strlen(acts[i].name));
	}
}

int main(__attribute__((unused)) int argc, char **argv)
{
	act(argv + 1);
	return EXIT_SUCCESS;
}

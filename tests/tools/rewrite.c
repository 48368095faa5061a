// SPDX-License-Identifier: MIT
/* Fills memory with seeded data; then checks every byte and rewrites it, pass after pass. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/buffer.h"

/* One to one, so no two words of any seed or pass are equal. */
static uint64_t word_at(uint64_t index, uint64_t version)
{
	return (index + (version << 40)) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Version 0 is what a new mapping holds, and is not checked. */
static void replace(const struct buffer *buffer, uint64_t old, uint64_t new)
{
	volatile uint64_t *words = (uint64_t *)buffer->base;

	for (uint64_t i = 0; i < buffer->bytes / sizeof(*words); i++) {
		if (old && words[i] != word_at(i, old)) {
			printf("word %" PRIu64 " is wrong\n", i);
			exit(EXIT_FAILURE);
		}
		if (new != old)
			words[i] = word_at(i, new);
	}
}

int main(int argc, char **argv)
{
	uint64_t size = 160 * MIB, passes = 3, seed = 1, version;
	bool forks = false, stay = false;
	const struct flag flags[] = {
		FLAG("size", "SIZE", flag_size, &size, "how much (default 160M)"),
		FLAG("passes", "N", flag_count, &passes, "rewrites (default 3)", .max = 100),
		FLAG("seed", "N", flag_count, &seed, "of the data", .min = 1, .max = 1000),
		FLAG("fork", NULL, flag_switch, &forks,
		     "a child makes the last rewrite, which the parent must not see"),
		FLAG("stay", NULL, flag_switch, &stay, "wait for a line before the last check"),
		{ 0 },
	};
	struct buffer buffer;
	pid_t child = 0;
	int status = 0;

	if (parse_flags(&(struct usage){ "rewrite", "[FLAGS]", "", flags, 0 }, argc, argv) < 0 ||
	    buffer_map(&buffer, size))
		return report_error(EXIT_USAGE);
	version = seed << 8;
	replace(&buffer, 0, version);
	for (uint64_t pass = 1; pass <= passes; pass++, version++) {
		child = forks && pass == passes ? fork() : 0;
		if (child)
			break;
		replace(&buffer, version, version + 1);
	}
	if (stay) {
		puts("waiting");
		fflush(stdout);
		getchar();
	}
	replace(&buffer, version, version);
	if (child && (wait(&status) < 0 || status))
		return EXIT_FAILURE;
	printf("%" PRIu64 " bytes are right\n", size);
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "base/units.h"
#include "patterns/pattern.h"

#define WINDOW_BYTES (512 * KIB)
#define PAGE_BYTES 4096

/* On the heap, where the sanitizer sees an access past the end. */
static struct pattern start(enum pattern_kind kind, size_t bytes)
{
	struct buffer buffer = { calloc(bytes, 1), bytes };
	struct pattern pattern;

	pattern_init(&pattern, kind, &buffer);
	return pattern;
}

/* A walk that first returns to its start after as many loads as there are lines met each once. */
static bool is_one_cycle(enum pattern_kind kind, size_t bytes)
{
	struct pattern pattern = start(kind, bytes);
	uint64_t lines = bytes / LINE_BYTES, loads = 0;

	do {
		pattern_step(&pattern, 1);
		loads++;
	} while (pattern.state && pattern.state % LINE_BYTES == 0 && loads <= lines);
	free(pattern.buffer.base);
	if (loads != lines)
		printf("# %zu bytes: %lu loads for %lu lines\n", bytes, loads, lines);
	return loads == lines && !pattern.state;
}

/* The share of a lap's loads that lie in the same block of @block_bytes as the one before. */
static double share_in_same_block(enum pattern_kind kind, uint64_t block_bytes)
{
	struct pattern pattern = start(kind, 8 * MIB);
	uint64_t lines = 8 * MIB / LINE_BYTES, same = 0;

	for (uint64_t i = 0; i < lines; i++) {
		uint64_t before = pattern.state;

		pattern_step(&pattern, 1);
		same += before / block_bytes == pattern.state / block_bytes;
	}
	free(pattern.buffer.base);
	return (double)same / lines;
}

static void a_chase_is_one_cycle_through_every_line(void)
{
	for (size_t bytes = PATTERN_MIN_BYTES; bytes < 40 * KIB; bytes += LINE_BYTES - 1)
		CHECK(is_one_cycle(PATTERN_CHASE, bytes));
	for (size_t bytes = 64 * KIB; bytes <= 8 * MIB; bytes *= 2) {
		CHECK(is_one_cycle(PATTERN_CHASE, bytes - LINE_BYTES));
		CHECK(is_one_cycle(PATTERN_CHASE, bytes));
		CHECK(is_one_cycle(PATTERN_CHASE, bytes + LINE_BYTES));
	}
}

static void a_near_chase_is_one_cycle_through_any_number_of_windows(void)
{
	CHECK(is_one_cycle(PATTERN_NEAR_CHASE, PATTERN_MIN_BYTES));
	CHECK(is_one_cycle(PATTERN_NEAR_CHASE, WINDOW_BYTES - 100));
	for (size_t windows = 1; windows <= 17; windows++)
		CHECK(is_one_cycle(PATTERN_NEAR_CHASE, windows * WINDOW_BYTES));
}

static void a_near_chase_also_visits_a_last_part_of_a_window(void)
{
	CHECK(is_one_cycle(PATTERN_NEAR_CHASE, WINDOW_BYTES + LINE_BYTES));
	CHECK(is_one_cycle(PATTERN_NEAR_CHASE, 1000 * KIB));
	CHECK(is_one_cycle(PATTERN_NEAR_CHASE, 5000001));
}

/* By chance, 1 in 16 loads stays in a window of 8 MiB, and 1 in 128 in a page of a window. */
static void a_chase_leaves_the_window_and_a_near_chase_only_the_page(void)
{
	CHECK(share_in_same_block(PATTERN_CHASE, WINDOW_BYTES) < 0.1);
	CHECK(share_in_same_block(PATTERN_CHASE, PAGE_BYTES) < 0.01);
	CHECK(share_in_same_block(PATTERN_NEAR_CHASE, WINDOW_BYTES) > 0.99);
	CHECK(share_in_same_block(PATTERN_NEAR_CHASE, PAGE_BYTES) < 0.02);
}

static void a_chase_has_no_stride_for_a_prefetcher_to_learn(void)
{
	for (int kind = PATTERN_CHASE; kind <= PATTERN_NEAR_CHASE; kind++) {
		struct pattern pattern = start(kind, 3 * MIB);
		uint64_t loads = 3 * MIB / LINE_BYTES, stride = 0, repeats = 0;

		for (uint64_t i = 0; i < loads; i++) {
			uint64_t before = pattern.state;

			pattern_step(&pattern, 1);
			repeats += pattern.state - before == stride;
			stride = pattern.state - before;
		}
		CHECK(repeats < loads / 100);
		free(pattern.buffer.base);
	}
}

static void triad_computes_as_many_elements_as_asked_and_wraps(void)
{
	const size_t length = 1001;
	struct pattern pattern = start(PATTERN_TRIAD, length * TRIAD_BYTES_PER_ELEMENT + 23);
	double *a = (double *)pattern.buffer.base, *b = a + length, *c = b + length;

	for (size_t i = 0; i < length; i++) {
		a[i] = -1;
		b[i] = i;
		c[i] = 1000.0 * i + 1;
	}
	pattern_step(&pattern, 600);
	for (size_t i = 0; i < length; i++) {
		CHECK(a[i] == (i < 600 ? 3001.0 * i + 3 : -1));
		a[i] = -1;
	}
	pattern_step(&pattern, 411);
	for (size_t i = 0; i < length; i++) {
		CHECK(a[i] == (i >= 600 || i < 10 ? 3001.0 * i + 3 : -1));
		CHECK(b[i] == i && c[i] == 1000.0 * i + 1);
	}
	free(pattern.buffer.base);
}

/* Subnormal numbers would time the CPU's slow path, and not the memory. */
static void triad_stays_on_ordinary_numbers(void)
{
	struct pattern pattern = start(PATTERN_TRIAD, 6000);

	pattern_step(&pattern, 100000);
	for (size_t i = 0; i < 6000 / sizeof(double); i++)
		CHECK(isnormal(((double *)pattern.buffer.base)[i]));
	free(pattern.buffer.base);
}

/* As many random updates as words miss 1 / e of them. */
static void updates_spread_evenly_over_the_whole_buffer(void)
{
	const size_t words = 100000;
	struct pattern pattern = start(PATTERN_UPDATE, words * sizeof(uint64_t));
	const uint64_t *word = (uint64_t *)pattern.buffer.base, first = word[0];
	int changed[10] = { 0 };

	pattern_step(&pattern, words);
	for (size_t i = 0; i < words; i++)
		changed[i * 10 / words] += word[i] != first;
	for (int tenth = 0; tenth < 10; tenth++)
		CHECK(fabs(changed[tenth] * 10.0 / words - (1 - exp(-1))) < 0.02);
	free(pattern.buffer.base);
}

static void no_pattern_leaves_a_page_of_zeros(void)
{
	static const char zeros[PAGE_BYTES];

	for (int kind = PATTERN_CHASE; kind <= PATTERN_COMPUTE; kind++) {
		struct pattern pattern = start(kind, 600 * KIB);

		for (size_t at = 0; at < 600 * KIB; at += PAGE_BYTES)
			CHECK(memcmp(pattern.buffer.base + at, zeros, PAGE_BYTES) != 0);
		free(pattern.buffer.base);
	}
}

static void a_timed_run_did_exactly_the_steps_that_it_reports(void)
{
	for (int kind = PATTERN_CHASE; kind <= PATTERN_COMPUTE; kind++) {
		struct pattern timed = start(kind, 100003), counted = start(kind, 100003);
		struct timing timing = pattern_time(&timed, 2 * NS_PER_MS);

		pattern_step(&counted, timing.steps);
		CHECK(timing.steps > 0 && timing.ns >= 2 * NS_PER_MS);
		CHECK(timed.state == counted.state);
		CHECK(memcmp(timed.buffer.base, counted.buffer.base, 100003) == 0);
		free(timed.buffer.base);
		free(counted.buffer.base);
	}
}

int main(void)
{
	RUN(a_chase_is_one_cycle_through_every_line);
	RUN(a_near_chase_is_one_cycle_through_any_number_of_windows);
	RUN(a_near_chase_also_visits_a_last_part_of_a_window);
	RUN(a_chase_leaves_the_window_and_a_near_chase_only_the_page);
	RUN(a_chase_has_no_stride_for_a_prefetcher_to_learn);
	RUN(triad_computes_as_many_elements_as_asked_and_wraps);
	RUN(triad_stays_on_ordinary_numbers);
	RUN(updates_spread_evenly_over_the_whole_buffer);
	RUN(no_pattern_leaves_a_page_of_zeros);
	RUN(a_timed_run_did_exactly_the_steps_that_it_reports);
	return finish();
}

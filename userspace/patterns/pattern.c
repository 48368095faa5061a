// SPDX-License-Identifier: MIT
#include "patterns/pattern.h"

#include <string.h>

#define LCG_MULTIPLIER UINT64_C(6364136223846793005)
#define LCG_INCREMENT UINT64_C(1442695040888963407)

/* A near chase visits every eighth line of a window, then moves on; eight passes cover all. */
#define WINDOW_BYTES (512 * KIB)
#define PASSES 8

/*
 * The successor of @index in one cycle through 0 to @count - 1. A full-period generator, seen
 * through a shift that is its own inverse, needs no table, so the cycle is written in one pass.
 */
static uint64_t successor(uint64_t index, uint64_t count)
{
	int bits = 64 - __builtin_clzll(count | 1), shift = (bits + 1) / 2;
	uint64_t mask = (UINT64_C(1) << bits) - 1;

	do {
		index ^= index >> shift;
		index = (index * LCG_MULTIPLIER + LCG_INCREMENT) & mask;
		index ^= index >> shift;
	} while (index >= count);
	return index;
}

static uint64_t near_successor(uint64_t line, uint64_t lines)
{
	/* Far apart in time, since a miss also fetches the line beside it. */
	static const int next_pass[PASSES] = { 2, 3, 4, 5, 6, 7, 1, 0 };
	uint64_t per_window = WINDOW_BYTES / LINE_BYTES, windows = lines / per_window;
	uint64_t window = line / per_window, pass = line % PASSES;
	uint64_t place = successor(line % per_window / PASSES, per_window / PASSES);
	uint64_t whole = windows * per_window;

	/* The lines after the last whole window come at the end of the cycle. */
	if (line >= whole) {
		place = successor(line - whole, lines - whole);
		return place ? whole + place : 0;
	}
	if (!place) {
		window = successor(window, windows);
		if (!window)
			pass = next_pass[pass];
		if (!window && !pass && whole < lines)
			return whole;
	}
	return window * per_window + place * PASSES + pass;
}

void pattern_init(struct pattern *pattern, enum pattern_kind kind, const struct buffer *buffer)
{
	uint64_t lines = buffer->bytes / LINE_BYTES;

	*pattern = (struct pattern){ .kind = kind, .buffer = *buffer };
	if (kind != PATTERN_CHASE && kind != PATTERN_NEAR_CHASE) {
		/* Ordinary doubles, and no page of zeros that the kernel could share. */
		memset(buffer->base, 0x3f, buffer->bytes);
		return;
	}
	for (uint64_t line = 0; line < lines; line++) {
		uint64_t next = kind == PATTERN_CHASE ? successor(line, lines)
						      : near_successor(line, lines);

		*(uint64_t *)(buffer->base + line * LINE_BYTES) = next * LINE_BYTES;
	}
}

static uint64_t chase(const char *base, uint64_t offset, uint64_t steps)
{
	while (steps--)
		offset = *(const volatile uint64_t *)(base + offset);
	return offset;
}

static uint64_t triad(const struct buffer *buffer, uint64_t index, uint64_t steps)
{
	uint64_t length = buffer->bytes / TRIAD_BYTES_PER_ELEMENT;
	double *restrict a = (double *)buffer->base;
	const double *restrict b = a + length, *restrict c = b + length;

	while (steps) {
		uint64_t end = steps < length - index ? index + steps : length;

		steps -= end - index;
		for (; index < end; index++)
			a[index] = b[index] + 3.0 * c[index];
		index %= length;
	}
	return index;
}

static uint64_t update(const struct buffer *buffer, uint64_t random, uint64_t steps)
{
	uint64_t *words = (uint64_t *)buffer->base, count = buffer->bytes / sizeof(*words);

	while (steps--) {
		random = random * LCG_MULTIPLIER + LCG_INCREMENT;
		words[(unsigned __int128)random * count >> 64] ^= random;
	}
	return random;
}

static uint64_t compute(uint64_t value, uint64_t steps)
{
	while (steps--)
		value = (value ^ value >> 29) * LCG_MULTIPLIER + LCG_INCREMENT;
	return value;
}

void pattern_step(struct pattern *pattern, uint64_t steps)
{
	switch (pattern->kind) {
	case PATTERN_CHASE:
	case PATTERN_NEAR_CHASE:
		pattern->state = chase(pattern->buffer.base, pattern->state, steps);
		break;
	case PATTERN_TRIAD:
		pattern->state = triad(&pattern->buffer, pattern->state, steps);
		break;
	case PATTERN_UPDATE:
		pattern->state = update(&pattern->buffer, pattern->state, steps);
		break;
	case PATTERN_COMPUTE:
		pattern->state = compute(pattern->state, steps);
		break;
	}
}

struct timing pattern_time(struct pattern *pattern, uint64_t ns)
{
	uint64_t start = now_ns(), batch = 32;
	struct timing timing = { 0 };

	while (timing.ns < ns) {
		uint64_t before = timing.ns;

		pattern_step(pattern, batch);
		timing.steps += batch;
		timing.ns = now_ns() - start;
		/* Long enough that reading the clock does not count. */
		if (timing.ns - before < 200 * NS_PER_US)
			batch *= 2;
	}
	return timing;
}

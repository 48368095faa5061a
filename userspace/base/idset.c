// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/idset.h"
#include "base/units.h"

/* Returns -1 unless a number below IDSET_MAX comes next. */
static int scan_id(const char **cursor)
{
	unsigned long id;
	char *end;

	if (!isdigit((unsigned char)**cursor))
		return -1;
	id = strtoul(*cursor, &end, 10);
	*cursor = end;
	return id < IDSET_MAX ? (int)id : -1;
}

int idset_parse(const char *text, struct idset *set)
{
	const char *cursor = text;

	*set = (struct idset){ 0 };
	while (*cursor) {
		int first = scan_id(&cursor), last = first;

		if (*cursor == '-') {
			cursor++;
			last = scan_id(&cursor);
		}
		if (first < 0 || last < first || (*cursor && (*cursor++ != ',' || !*cursor)))
			return fail(
				"'%s' is not a list of numbers below %d; write it like 1 or 0-3,8",
				text, IDSET_MAX);
		for (int id = first; id <= last; id++)
			idset_add(set, id);
	}
	return 0;
}

struct idset_text idset_text(const struct idset *set)
{
	struct idset_text text = { "" };
	size_t used = 0;

	for (int id = idset_next(set, -1); id >= 0; id = idset_next(set, id)) {
		int first = id;

		while (idset_has(set, id + 1))
			id++;
		used += sprintf(text.s + used, "%s%d", used ? "," : "", first);
		if (id > first)
			used += sprintf(text.s + used, "-%d", id);
	}
	return text;
}

void idset_add(struct idset *set, int id)
{
	set->words[id / 64] |= 1UL << (id % 64);
}

struct idset idset_of(int id)
{
	struct idset set = { 0 };

	idset_add(&set, id);
	return set;
}

void idset_remove(struct idset *set, int id)
{
	set->words[id / 64] &= ~(1UL << (id % 64));
}

bool idset_has(const struct idset *set, int id)
{
	return id >= 0 && id < IDSET_MAX && (set->words[id / 64] >> (id % 64) & 1);
}

int idset_next(const struct idset *set, int id)
{
	while (++id < IDSET_MAX)
		if (idset_has(set, id))
			return id;
	return -1;
}

int idset_count(const struct idset *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountl(set->words[i]);
	return count;
}

struct idset idset_or(const struct idset *a, const struct idset *b)
{
	struct idset result;

	for (size_t i = 0; i < ARRAY_SIZE(result.words); i++)
		result.words[i] = a->words[i] | b->words[i];
	return result;
}

struct idset idset_minus(const struct idset *a, const struct idset *b)
{
	struct idset result;

	for (size_t i = 0; i < ARRAY_SIZE(result.words); i++)
		result.words[i] = a->words[i] & ~b->words[i];
	return result;
}

struct idset idset_and(const struct idset *a, const struct idset *b)
{
	struct idset only_a = idset_minus(a, b);

	return idset_minus(a, &only_a);
}

bool idset_intersects(const struct idset *a, const struct idset *b)
{
	struct idset both = idset_and(a, b);

	return idset_count(&both) > 0;
}

bool idset_within(const struct idset *part, const struct idset *whole)
{
	struct idset outside = idset_minus(part, whole);

	return idset_count(&outside) == 0;
}

bool idset_equal(const struct idset *a, const struct idset *b)
{
	return idset_within(a, b) && idset_within(b, a);
}

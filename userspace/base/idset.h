/* SPDX-License-Identifier: MIT */
/* Sets of CPU or node numbers, in the kernel's list format: "0-3,8". */
#ifndef TIEREMU_IDSET_H
#define TIEREMU_IDSET_H

#include <stdbool.h>

/* The largest NR_CPUS of x86-64. */
#define IDSET_MAX 8192

/* The words have the layout that sched_setaffinity(2) and mbind(2) take. */
struct idset {
	unsigned long words[IDSET_MAX / 64];
};

/* The longest list is of pairs: "8187-8188," for every three numbers. */
struct idset_text {
	char s[IDSET_MAX / 3 * 10 + 16];
};

#define idset_for_each(id, set) \
	for (int(id) = idset_next(set, -1); (id) >= 0; (id) = idset_next(set, id))

/* An empty text is the empty set. */
int idset_parse(const char *text, struct idset *set);
struct idset_text idset_text(const struct idset *set);

struct idset idset_of(int id);
void idset_add(struct idset *set, int id);
void idset_remove(struct idset *set, int id);
bool idset_has(const struct idset *set, int id);
/* The lowest member above @id, or -1. */
int idset_next(const struct idset *set, int id);
int idset_count(const struct idset *set);

struct idset idset_or(const struct idset *a, const struct idset *b);
struct idset idset_and(const struct idset *a, const struct idset *b);
struct idset idset_minus(const struct idset *a, const struct idset *b);
bool idset_intersects(const struct idset *a, const struct idset *b);
bool idset_equal(const struct idset *a, const struct idset *b);
bool idset_within(const struct idset *part, const struct idset *whole);

#endif

// SPDX-License-Identifier: MIT
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "base/idset.h"
#include "base/units.h"

static unsigned short seed[3] = { 1, 2, 3 };

static bool prints_as(const char *text, const char *expected)
{
	struct idset set;

	return !idset_parse(text, &set) && strcmp(idset_text(&set).s, expected) == 0;
}

static bool reads_back(const struct idset *set)
{
	struct idset back;

	return !idset_parse(idset_text(set).s, &back) && memcmp(set, &back, sizeof(back)) == 0;
}

/* Up to @count members, which @members lists too. */
static struct idset random_set(int count, bool *members)
{
	struct idset set = { 0 };

	memset(members, 0, IDSET_MAX);
	while (count--) {
		int id = nrand48(seed) % IDSET_MAX;

		members[id] = true;
		idset_add(&set, id);
	}
	return set;
}

static void a_list_names_its_numbers_and_both_ends_of_its_ranges(void)
{
	static const int expected[] = { 0, 1, 2, 63, 64, 8191 };
	struct idset set;
	size_t seen = 0;

	CHECK(!idset_parse("0-2,63-64,8191", &set));
	idset_for_each(id, &set)
		CHECK(seen < ARRAY_SIZE(expected) && id == expected[seen++]);
	CHECK(seen == 6 && idset_count(&set) == 6);
}

static void an_empty_text_empties_the_set(void)
{
	struct idset set = { { 7 } };

	CHECK(!idset_parse("", &set));
	CHECK(idset_count(&set) == 0 && idset_next(&set, -1) == -1);
	CHECK(idset_text(&set).s[0] == '\0');
}

static void lists_print_sorted_and_merged(void)
{
	CHECK(prints_as("8,3,1,2,0", "0-3,8"));
	CHECK(prints_as("0-5,3-9,9,10", "0-10"));
	CHECK(prints_as("4-4", "4"));
	CHECK(prints_as("0-8191", "0-8191"));
}

static void a_malformed_list_is_refused_with_an_example(void)
{
	static const char *const bad[] = {
		"-1",	 "1-",	"3-1", "1,",  ",1",   "1,,2",	"1 2",	      "1;2",
		"1-2-3", "all", "0x1", "1.5", "8192", "0-8192", "4294967297", "18446744073709551617"
	};
	struct idset set;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK(idset_parse(bad[i], &set) == -1);
		CHECK(strstr(last_error(), bad[i]) && strstr(last_error(), "like 1 or 0-3,8"));
	}
}

static void numbers_out_of_range_are_in_no_set(void)
{
	struct idset all;

	CHECK(!idset_parse("0-8191", &all));
	CHECK(!idset_has(&all, -1) && !idset_has(&all, IDSET_MAX));
	CHECK(idset_next(&all, IDSET_MAX - 1) == -1);
}

static void removing_a_member_leaves_its_neighbours(void)
{
	struct idset set;

	CHECK(!idset_parse("62-66", &set));
	idset_remove(&set, 64);
	idset_remove(&set, 100);
	CHECK(strcmp(idset_text(&set).s, "62-63,65-66") == 0);
}

static void set_operations_agree_with_logic_member_by_member(void)
{
	static bool in_a[IDSET_MAX], in_b[IDSET_MAX];

	for (int round = 0; round < 60; round++) {
		struct idset a = random_set(round % 6 * 20, in_a),
			     b = random_set(round * round, in_b);
		struct idset either = idset_or(&a, &b), both = idset_and(&a, &b);
		struct idset only_a = idset_minus(&a, &b);
		int wrong = 0, count = 0, shared = 0;

		for (int id = 0; id < IDSET_MAX; id++) {
			wrong += idset_has(&either, id) != (in_a[id] || in_b[id]);
			wrong += idset_has(&both, id) != (in_a[id] && in_b[id]);
			wrong += idset_has(&only_a, id) != (in_a[id] && !in_b[id]);
			count += in_a[id];
			shared += in_a[id] && in_b[id];
		}
		CHECK(wrong == 0 && idset_count(&a) == count);
		CHECK(idset_intersects(&a, &b) == (shared > 0));
		CHECK(idset_within(&a, &b) == (shared == count));
		CHECK(idset_within(&a, &either));
		CHECK(reads_back(&a));
	}
}

/* Some firmware numbers CPUs from each socket in turn, which leaves no ranges. */
static void every_other_cpu_of_the_largest_machine_prints_in_full(void)
{
	struct idset even = { 0 };

	for (int id = 0; id < IDSET_MAX; id += 2)
		idset_add(&even, id);
	CHECK(reads_back(&even));
}

static void the_words_are_laid_out_as_a_cpu_set(void)
{
	struct idset set;
	cpu_set_t cpus;

	CHECK(!idset_parse("1,33,64,1023", &set));
	memcpy(&cpus, set.words, sizeof(cpus));
	CHECK(CPU_COUNT(&cpus) == 4);
	idset_for_each(id, &set)
		CHECK(CPU_ISSET(id, &cpus));
}

int main(void)
{
	RUN(a_list_names_its_numbers_and_both_ends_of_its_ranges);
	RUN(an_empty_text_empties_the_set);
	RUN(lists_print_sorted_and_merged);
	RUN(a_malformed_list_is_refused_with_an_example);
	RUN(numbers_out_of_range_are_in_no_set);
	RUN(removing_a_member_leaves_its_neighbours);
	RUN(set_operations_agree_with_logic_member_by_member);
	RUN(every_other_cpu_of_the_largest_machine_prints_in_full);
	RUN(the_words_are_laid_out_as_a_cpu_set);
	return finish();
}

// SPDX-License-Identifier: MIT
/* The flag parser, and the error line that it reports through. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "base/error.h"
#include "base/idset.h"
#include "base/options.h"
#include "base/units.h"

static struct values {
	bool json, size_given;
	const char *name;
	uint64_t threads, size, duration, rate;
	struct idset cpus;
	int policy;
} got;

static const struct flag flags[] = {
	FLAG("json", NULL, flag_switch, &got.json, "print JSON"),
	FLAG("name", "NAME", flag_text, &got.name, "a name"),
	FLAG("threads", "N", flag_count, &got.threads, "how many", .min = 1, .max = 8),
	FLAG("size", "SIZE", flag_size, &got.size, "how much", .given = &got.size_given),
	FLAG("duration", "TIME", flag_time, &got.duration, "how long"),
	FLAG("rate", "RATE", flag_rate, &got.rate, "how fast"),
	FLAG("cpus", "LIST", flag_list, &got.cpus, "where"),
	FLAG("remote-cpus", "offline|keep-one|keep", flag_choice, &got.policy, "which"),
	{ 0 },
};

/* The words from the first operand on, after parse(). */
static char **operands;

static int parse(int max_operands, const char *line)
{
	const struct usage usage = { "demo", "[FLAGS]", "Shows flags.", flags, max_operands };
	static char text[256], *argv[32];
	int argc = 0, first;

	snprintf(text, sizeof(text), "demo %s", line);
	for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
		argv[argc++] = word;
	argv[argc] = NULL;
	got = (struct values){ .threads = 3 };
	first = parse_flags(&usage, argc, argv);
	operands = argv + (first < 0 ? argc : first);
	return first < 0 ? first : argc - first;
}

static bool refuses(const char *line, const char *start)
{
	return parse(0, line) == -1 && strncmp(last_error(), start, strlen(start)) == 0;
}

static bool is(const char *text, const char *expected)
{
	return text && strcmp(text, expected) == 0;
}

static void each_kind_of_flag_fills_its_target(void)
{
	CHECK(parse(0, "--json --name a --threads 8 --size=4K --duration 2us --rate 3kB/s "
		       "--cpus 2-3 --remote-cpus keep") == 0);
	CHECK(got.json && is(got.name, "a") && got.threads == 8 && got.size == 4096);
	CHECK(got.duration == 2000 && got.rate == 3000);
	CHECK(is(idset_text(&got.cpus).s, "2-3") && got.policy == 2);
}

static void a_flag_that_is_left_out_keeps_its_default(void)
{
	CHECK(parse(0, "") == 0 && got.threads == 3 && !got.json && !got.size_given);
	CHECK(parse(0, "--size 0") == 0 && got.size_given);
}

static void the_last_of_a_repeated_flag_wins(void)
{
	CHECK(parse(0, "--cpus 0-3 --size 1K --cpus 5 --size 2K") == 0);
	CHECK(got.size == 2048 && is(idset_text(&got.cpus).s, "5"));
}

static void a_choice_matches_whole_in_any_letter_case(void)
{
	CHECK(parse(0, "--remote-cpus Keep-One") == 0 && got.policy == 1);
	CHECK(refuses("--remote-cpus off",
		      "--remote-cpus: 'off' is not a choice; give one of offline|keep-one|keep"));
	CHECK(refuses("--remote-cpus keep-one|keep", "--remote-cpus: 'keep-one|keep' is not"));
	CHECK(refuses("--remote-cpus=", "--remote-cpus: '' is not"));
}

static void a_bad_value_is_reported_under_its_flag(void)
{
	CHECK(refuses("--size 40", "--size: the size '40' has no unit"));
	CHECK(refuses("--threads 0", "--threads: '0' is out of range"));
	CHECK(refuses("--threads 9", "--threads: '9' is out of range"));
	CHECK(refuses("--name=", "--name: the value is empty; give a NAME"));
	CHECK(refuses("--cpus=", "--cpus: the list is empty"));
}

static void a_bad_flag_is_quoted_with_a_pointer_to_the_help(void)
{
	CHECK(refuses("--json --colour", "unknown flag '--colour'; see 'demo --help'"));
	CHECK(refuses("--json -xy", "unknown flag '-x'; see 'demo --help'"));
	CHECK(refuses("--json --size", "--size needs a value; see 'demo --help'"));
	CHECK(parse(0, "--json=no") == -1 && strstr(last_error(), "--json"));
	CHECK(parse(0, "--r 1") == -1 && strstr(last_error(), "'--r'"));
}

static void operands_may_stand_among_the_flags(void)
{
	CHECK(parse(1, "--size 1K app --json") == 1 && is(operands[0], "app") && got.json);
	CHECK(parse(1, "-- --json") == 1 && is(operands[0], "--json") && !got.json);
}

static void the_first_operand_too_many_is_named(void)
{
	CHECK(refuses("app", "unexpected argument 'app'; see 'demo --help'"));
	CHECK(parse(1, "a --json b c") == -1 && strstr(last_error(), "argument 'b'"));
}

static void a_commands_own_flags_are_left_alone(void)
{
	CHECK(parse(OPERANDS_COMMAND, "--size 1K app --json --help") == 3 && !got.json);
	CHECK(is(operands[0], "app") && is(operands[1], "--json") && is(operands[2], "--help"));
	CHECK(parse(OPERANDS_COMMAND, "-- app -- x") == 3 && is(operands[1], "--"));
	CHECK(parse(OPERANDS_COMMAND, "--json --") == 0 && got.json);
}

static void help_lists_the_table_in_columns_and_exits(void)
{
	int ends[2] = { -1, -1 }, status = -1;
	char text[2048] = "";
	pid_t child;

	CHECK(!pipe(ends));
	child = fork();
	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		parse(0, "-h --colour");
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	CHECK(read(ends[0], text, sizeof(text) - 1) > 0);
	close(ends[0]);
	CHECK(strstr(text, "usage: demo [FLAGS]\n\nShows flags.\n\n") == text);
	CHECK(strstr(text, "\n  --json                    print JSON\n"));
	CHECK(strstr(text, "\n  --size SIZE               how much\n"));
	CHECK(strstr(text, "|keep\n                            which\n"));
}

static void a_users_text_cannot_add_lines_to_an_error(void)
{
	CHECK(refuses("--size 1\n2\x1b[m", "--size: '1 2 [m' is not a size"));
}

static void an_error_takes_context_and_keeps_errno(void)
{
	errno = ENOENT;
	record_error("inner: %m");
	record_error("outer: %s", last_error());
	CHECK(errno == ENOENT && is(last_error(), "outer: inner: No such file or directory"));
}

static void a_long_error_is_cut_to_the_limit(void)
{
	record_error("%0*d", 2 * ERROR_MAX, 0);
	CHECK(strlen(last_error()) == ERROR_MAX - 1);
}

int main(void)
{
	RUN(each_kind_of_flag_fills_its_target);
	RUN(a_flag_that_is_left_out_keeps_its_default);
	RUN(the_last_of_a_repeated_flag_wins);
	RUN(a_choice_matches_whole_in_any_letter_case);
	RUN(a_bad_value_is_reported_under_its_flag);
	RUN(a_bad_flag_is_quoted_with_a_pointer_to_the_help);
	RUN(operands_may_stand_among_the_flags);
	RUN(the_first_operand_too_many_is_named);
	RUN(a_commands_own_flags_are_left_alone);
	RUN(help_lists_the_table_in_columns_and_exits);
	RUN(a_users_text_cannot_add_lines_to_an_error);
	RUN(an_error_takes_context_and_keeps_errno);
	RUN(a_long_error_is_cut_to_the_limit);
	return finish();
}

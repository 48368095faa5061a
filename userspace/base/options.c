// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/idset.h"
#include "base/options.h"
#include "base/units.h"

#define MAX_FLAGS 48
/* getopt_long() returns this plus a flag's place in the table, clear of any character. */
#define FIRST_FLAG 256
#define HELP_COLUMN 28

int flag_switch(const struct flag *flag, const char *text)
{
	(void)text;
	*(bool *)flag->target = true;
	return 0;
}

int flag_text(const struct flag *flag, const char *text)
{
	*(const char **)flag->target = text;
	return *text ? 0 : fail("the value is empty; give a %s", flag->value_name);
}

int flag_count(const struct flag *flag, const char *text)
{
	return parse_count(text, flag->min, flag->max, flag->target);
}

int flag_size(const struct flag *flag, const char *text)
{
	return parse_size(text, flag->target);
}

int flag_time(const struct flag *flag, const char *text)
{
	return parse_time(text, flag->target);
}

int flag_rate(const struct flag *flag, const char *text)
{
	return parse_rate(text, flag->target);
}

int flag_list(const struct flag *flag, const char *text)
{
	if (!*text)
		return fail("the list is empty; write it like 1 or 0-3,8");
	return idset_parse(text, flag->target);
}

int flag_choice(const struct flag *flag, const char *text)
{
	const char *choice = flag->value_name;

	for (int place = 0; *choice; place++) {
		size_t length = strcspn(choice, "|");

		if (strlen(text) == length && strncasecmp(text, choice, length) == 0) {
			*(int *)flag->target = place;
			return 0;
		}
		choice += length + (choice[length] == '|');
	}
	return fail("'%s' is not a choice; give one of %s", text, flag->value_name);
}

static void print_help(const struct usage *usage)
{
	printf("usage: %s %s\n\n%s\n\n", usage->command, usage->synopsis, usage->about);
	for (const struct flag *flag = usage->flags; flag->name; flag++) {
		int width = printf("  --%s %s", flag->name, flag->value_name ?: "");

		if (width >= HELP_COLUMN) {
			putchar('\n');
			width = 0;
		}
		printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
	}
}

int parse_flags(const struct usage *usage, int argc, char **argv)
{
	struct option options[MAX_FLAGS + 2] = { { "help", no_argument, NULL, 'h' } };
	bool takes_command = usage->max_operands == OPERANDS_COMMAND;
	int found;

	for (int i = 0; i < MAX_FLAGS && usage->flags[i].name; i++)
		options[i + 1] =
			(struct option){ usage->flags[i].name, usage->flags[i].value_name != NULL,
					 NULL, FIRST_FLAG + i };

	optind = 0;
	while ((found = getopt_long(argc, argv, takes_command ? "+:h" : ":h", options, NULL)) >=
	       0) {
		const struct flag *flag;

		if (found == 'h') {
			print_help(usage);
			exit(EXIT_SUCCESS);
		}
		if (found == ':')
			return fail("%s needs a value; see '%s --help'", argv[optind - 1],
				    usage->command);
		if (found == '?' && optopt && optopt < FIRST_FLAG)
			return fail("unknown flag '-%c'; see '%s --help'", optopt, usage->command);
		if (found == '?')
			return fail("unknown flag '%s'; see '%s --help'", argv[optind - 1],
				    usage->command);

		flag = &usage->flags[found - FIRST_FLAG];
		if (flag->parse(flag, optarg))
			return fail("--%s: %s", flag->name, last_error());
		if (flag->given)
			*flag->given = true;
	}
	if (!takes_command && argc - optind > usage->max_operands)
		return fail("unexpected argument '%s'; see '%s --help'",
			    argv[optind + usage->max_operands], usage->command);
	return optind;
}

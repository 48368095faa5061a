/* SPDX-License-Identifier: MIT */
/* Each flag is declared once, in a table that feeds both the parser and --help. */
#ifndef TIEREMU_OPTIONS_H
#define TIEREMU_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define EXIT_USAGE 2

struct flag {
	const char *name;
	/* Shown in the help; NULL for a switch. For flag_choice, the choices: "on|off". */
	const char *value_name;
	int (*parse)(const struct flag *flag, const char *text);
	void *target;
	const char *help;
	/* Bounds for flag_count. */
	uint64_t min, max;
	/* If not NULL, set when the flag was given. */
	bool *given;
};

#define FLAG(name_, value_name_, parse_, target_, ...)                           \
	{                                                                        \
		.name = (name_), .value_name = (value_name_), .parse = (parse_), \
		.target = (target_), .help = __VA_ARGS__                         \
	}

int flag_switch(const struct flag *flag, const char *text); /* bool */
int flag_text(const struct flag *flag, const char *text); /* const char *, not empty */
int flag_count(const struct flag *flag, const char *text); /* uint64_t */
int flag_size(const struct flag *flag, const char *text); /* uint64_t, bytes */
int flag_time(const struct flag *flag, const char *text); /* uint64_t, ns */
int flag_rate(const struct flag *flag, const char *text); /* uint64_t, bytes a second */
int flag_list(const struct flag *flag, const char *text); /* struct idset, not empty */
int flag_choice(const struct flag *flag, const char *text); /* int, the choice's place */

struct usage {
	/* As typed: "tieremu run". */
	const char *command;
	/* What follows it: "[FLAGS] -- CMD...". */
	const char *synopsis;
	const char *about;
	/* Ends with an entry of zeros. */
	const struct flag *flags;
	/* How many words that are not flags it takes, or OPERANDS_COMMAND. */
	int max_operands;
};

/* The first word that is not a flag starts a command, whose own flags are left alone. */
#define OPERANDS_COMMAND (-1)

/* Returns the index in @argv of the first operand, or fails. --help prints the help and exits. */
int parse_flags(const struct usage *usage, int argc, char **argv);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A function that fails records one line, with the cause and the remedy, and returns -1. Whoever
 * gives up prints that line, so the user reads one message however deep the failure was.
 */
#ifndef TIEREMU_ERROR_H
#define TIEREMU_ERROR_H

#define ERROR_MAX 1024

struct line {
	char s[ERROR_MAX];
};

/* A user's text, made fit to quote: it neither adds lines nor drives the terminal. */
struct line printable(const char *text);

/* Keeps errno. The arguments may include last_error(), to add context, and the format %m. */
__attribute__((format(printf, 1, 2))) void record_error(const char *format, ...);
#define fail(...) (record_error(__VA_ARGS__), -1)

const char *last_error(void);

/* Prints "program: message" on standard error and returns @status. */
int report_error(int status);
#define give_up(status, ...) (record_error(__VA_ARGS__), report_error(status))

__attribute__((format(printf, 1, 2))) void warning(const char *format, ...);

#endif

// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "config/ini_file.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
	const struct ini_section *sections;
	size_t count;
	char *rest;
	const char *comment;
	int line;
	bool failed;
};

void list_append(struct line *list, const char *word)
{
	size_t used = strlen(list->s);

	snprintf(list->s + used, sizeof(list->s) - used, "%s%s", used ? ", " : "", word);
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return text + strspn(text, " \t");
}

/* Text from a web page has them, and a message that quoted one would show nothing amiss. */
static void blank_no_break_spaces(char *line)
{
	while ((line = strstr(line, NO_BREAK_SPACE))) {
		memmove(line, line + 1, strlen(line));
		*line = ' ';
	}
}

/* Ends @line where its comment starts, and returns the comment. */
static const char *cut_comment(char *line)
{
	for (char *at = line; *at; at++) {
		if (strchr("#;", *at) && (at == line || isspace((unsigned char)at[-1]))) {
			*at = '\0';
			return trim(at + 1);
		}
	}
	return "";
}

static int check_line(const char *line)
{
	const char *bracket = strchr(line, ']');

	if (strlen(line) > INI_FILE_MAX_LINE)
		return fail("the line is too long; keep it to %d bytes", INI_FILE_MAX_LINE);
	/* inih would drop it in silence. */
	if (*line == '[' && bracket && bracket[1])
		return fail("text follows the heading; move it to a line of its own");
	return 0;
}

/*
 * Stands for fgets(). Left to itself, inih would count no lines for the handler, split a long line
 * in two, take an indented key for more of the value above, and keep a "# comment" in a value.
 */
static char *next_line(char *buffer, int size, void *stream)
{
	struct reader *reader = stream;
	char *line = reader->rest, *end = line + strcspn(line, "\r\n");

	if (!*line || reader->failed)
		return NULL;
	reader->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
	reader->line++;
	*end = '\0';
	blank_no_break_spaces(line);
	reader->comment = cut_comment(line);
	line = trim(line);
	reader->failed = check_line(line) != 0;
	snprintf(buffer, size, "%s", line);
	return reader->failed ? NULL : buffer;
}

static const struct ini_section *find_section(const struct reader *reader, const char *heading)
{
	struct line copy = printable(heading), known = { "" };
	const char *name = trim(copy.s);

	for (size_t i = 0; i < reader->count; i++) {
		if (!*name || strcasecmp(name, reader->sections[i].name) == 0)
			return &reader->sections[i];
		list_append(&known, reader->sections[i].name);
	}
	record_error("this key is in the unknown section [%s]; the sections are: %s", name,
		     known.s);
	return NULL;
}

static struct ini_value *find_value(const struct ini_section *section, const char *key)
{
	struct line known = { "" };

	for (size_t i = 0; section->keys[i]; i++) {
		if (strcasecmp(key, section->keys[i]) == 0)
			return &section->values[i];
		list_append(&known, section->keys[i]);
	}
	record_error("unknown key '%s'; the keys of [%s] are: %s", key, section->name, known.s);
	return NULL;
}

static struct line unquoted(const char *text)
{
	const char *closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
	struct line value;

	if (closing && !closing[1])
		snprintf(value.s, sizeof(value.s), "%.*s", (int)(closing - text - 1), text + 1);
	else
		snprintf(value.s, sizeof(value.s), "%s", text);
	return value;
}

static int store(const struct reader *reader, const char *heading, const char *key,
		 const char *text)
{
	const struct ini_section *section = find_section(reader, heading);
	struct ini_value *value = section ? find_value(section, key) : NULL;

	if (!value)
		return -1;
	if (value->line)
		return fail("'%s' is already given on line %d; keep one of them", key, value->line);
	if (!*text)
		return fail("'%s' has no value; give one, or remove the line", key);
	value->line = reader->line;
	snprintf(value->text, sizeof(value->text), "%.*s", INI_FILE_MAX_LINE, text);
	snprintf(value->comment, sizeof(value->comment), "%s", reader->comment);
	return 0;
}

static int handle(void *user, const char *heading, const char *key, const char *text)
{
	struct reader *reader = user;

	reader->failed = store(reader, heading, key, unquoted(text).s) != 0;
	/* So that the line that inih reports is always one that it could not parse. */
	return 1;
}

static int line_of(const char *text, size_t offset)
{
	int line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return line;
}

/* @text has room for a byte past the limit. */
static int read_whole(const char *file, char *text)
{
	FILE *stream OWNED_FILE = fopen(file, "re");
	size_t length;

	if (!stream && errno == EACCES)
		return fail(
			"cannot read %s: %m; check its permissions, which sudo does not override",
			file);
	if (!stream)
		return fail("cannot read %s: %m; check its name and permissions", file);
	length = fread(text, 1, INI_FILE_MAX_BYTES + 1, stream);
	if (ferror(stream))
		return fail("cannot read %s: %m; name an INI file", file);
	if (length > INI_FILE_MAX_BYTES)
		return fail_at(file, line_of(text, INI_FILE_MAX_BYTES),
			       "the file is too large; keep it to %d KiB",
			       INI_FILE_MAX_BYTES / 1024);
	text[length] = '\0';
	if (strlen(text) < length)
		return fail_at(file, line_of(text, strlen(text)),
			       "a NUL byte, as in UTF-16 or a binary file; save it as UTF-8 text");
	return 0;
}

int ini_file_read(const char *file, const struct ini_section *sections, size_t count)
{
	char text[INI_FILE_MAX_BYTES + 1];
	struct reader reader = { .sections = sections, .count = count, .rest = text };
	int bad_line;

	if (read_whole(file, text))
		return -1;
	reader.rest += bom_length(text);
	bad_line = ini_parse_stream(next_line, &reader, handle, &reader);
	if (bad_line)
		return fail_at(file, bad_line,
			       "neither 'key = value' nor '[section]'; start a comment with #");
	return reader.failed ? fail_at(file, reader.line, "%s", last_error()) : 0;
}

int ini_files_shipped(const char *folder, glob_t *files)
{
	struct path where = beside_program(path("../share/tieremu/%s", folder).s);
	char quoted[2 * PATH_MAX] = "", *to = quoted;

	/* The program may be installed under a name that holds glob's own characters. */
	for (const char *from = where.s; *from; *to++ = *from++)
		if (strchr("*?[\\", *from))
			*to++ = '\\';
	if (glob(path("%s/*.ini", quoted).s, 0, NULL, files))
		return fail("no .ini files in %s; build or install tieremu again", where.s);
	return 0;
}

/* strtoull() alone would take signs, and 010 for 8. */
int ini_parse_number(const char *text, uint64_t *number)
{
	bool hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hex ? text + 2 : text;

	errno = 0;
	*number = strtoull(digits, NULL, hex ? 16 : 10);
	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")] ||
	    errno)
		return fail("'%s' is not a number of up to 64 bits; write it like 85 or 0x55",
			    text);
	return 0;
}

int ini_parse_ids(const char *text, bool *ids)
{
	struct line copy = printable(text);
	char *rest = copy.s;

	if (strlen(text) > INI_FILE_MAX_LINE)
		return fail("the list is too long; keep it to %d bytes", INI_FILE_MAX_LINE);
	while (rest) {
		char low[32], high[32], dash = '-', extra;
		int fields = sscanf(strsep(&rest, ","), " %31[^- ] %c %31[^- ] %c", low, &dash,
				    high, &extra);
		uint64_t first, last;

		if ((fields != 1 && fields != 3) || dash != '-' || ini_parse_number(low, &first) ||
		    ini_parse_number(fields == 3 ? high : low, &last) || first > last ||
		    last > INI_MAX_ID)
			return fail(
				"'%s' is not a list of numbers up to %d; write it like 0-4, 0x6a",
				text, INI_MAX_ID);
		while (first <= last)
			ids[first++] = true;
	}
	return 0;
}

int ini_parse_choice(const char *text, const struct ini_choice *choices, uint32_t *value)
{
	struct line known = { "" };

	for (; choices->name; choices++) {
		if (strcasecmp(text, choices->name) == 0) {
			*value = choices->value;
			return 0;
		}
		list_append(&known, choices->name);
	}
	return fail("'%s' is not known here; give one of: %s", text, known.s);
}

int ini_first_line(const struct ini_value *values, int count)
{
	int line = 0;

	for (int key = 0; key < count; key++)
		if (values[key].line && (!line || values[key].line < line))
			line = values[key].line;
	return line;
}

// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "fam/record.h"
#include "fam/sources.h"

#define LINE_MAX_BYTES 65536
#define GAPS " \t,;\""
#define HEX "0123456789abcdefABCDEF"
#define DEFAULT_SIZE 1
#define FORM "write a line as ' L 04a2b040,8', with L, S, M or I"

/* Lackey's own lines start with ==PID== or --PID--, and one for a superblock with SB. */
static bool says_nothing(const char *line)
{
	return !*line || *line == '#' || strncmp(line, "==", 2) == 0 ||
	       strncmp(line, "--", 2) == 0 || strncmp(line, "SB ", 3) == 0;
}

static int parse_access(const char *text, bool is_unended, uint64_t *address, uint64_t *size)
{
	size_t digits;

	text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
	digits = strspn(text, HEX);
	if (!digits || digits > 16 || !strchr(GAPS, text[digits]))
		return fail("it has no address of 1 to 16 hexadecimal digits; " FORM);
	*address = strtoull(text, NULL, 16);
	if ((uint64_t)(((int64_t)*address >> RECORD_ADDRESS_BITS) + 1) > 1)
		return fail(
			"its address is wider than the 48 bits of four page-table levels; mask it");
	if (text[digits] ? text[digits] == ',' && !text[digits + 1] : is_unended)
		return fail("it is cut off before its size; " FORM);
	text += digits + strspn(text + digits, GAPS);
	digits = strspn(text, "0123456789");
	*size = digits ? strtoull(text, NULL, 10) : DEFAULT_SIZE;
	if (text[digits + strspn(text + digits, GAPS)] || !*size || *size > RECORD_SIZE_MAX)
		return fail("it does not end in a size of 1 to %d bytes; " FORM, RECORD_SIZE_MAX);
	return 0;
}

static int take_line(struct feed *feed, const char *line, bool is_unended)
{
	uint64_t address, size;
	int kind;

	line += strspn(line, GAPS);
	if (says_nothing(line))
		return 0;
	kind = toupper((unsigned char)*line);
	if (!strchr("LSMIRW", kind) || !strspn(line + 1, GAPS))
		return fail("'%.40s' is no access; " FORM ", or put # before it", line);
	if (parse_access(line + 1 + strspn(line + 1, GAPS), is_unended, &address, &size))
		return -1;
	if (kind == 'I')
		feed_put(feed, NUMBER_RECORD(RECORD_INSTRUCTIONS, 1));
	if (strchr("LRM", kind))
		feed_put(feed, ACCESS_RECORD(RECORD_READ, address, size));
	if (strchr("SWM", kind))
		feed_put(feed, ACCESS_RECORD(RECORD_WRITE, address, size));
	return 0;
}

/* Returns 1 for a line, and 0 at the end. Unlike getline(), it holds only so much. */
static int read_line(FILE *stream, char *line)
{
	size_t length = 0;
	int c;

	while ((c = getc_unlocked(stream)) != EOF && c != '\n' && c != '\r') {
		if (!c)
			return fail(
				"a NUL byte, as in UTF-16 or gzip; give plain text, or pipe it to -");
		if (length == LINE_MAX_BYTES)
			return fail("the line is over 64 KiB; " FORM);
		line[length++] = c;
	}
	if (c == '\r' && (c = getc_unlocked(stream)) != '\n')
		ungetc(c, stream);
	line[length] = '\0';
	return ferror(stream) ? fail("%m; name a file that you can read") : length || c != EOF;
}

int trace_text(struct model *model, FILE *stream, const char *name)
{
	struct feed feed = { .model = model };
	char line[LINE_MAX_BYTES + 1];

	for (uint64_t number = 1;; number++) {
		int got = read_line(stream, line);
		bool has_bom = got > 0 && strncmp(line, BOM, strlen(BOM)) == 0;

		if (!got)
			break;
		if (got < 0 || take_line(&feed, line + (has_bom ? strlen(BOM) : 0), feof(stream)))
			return fail("%s: line %" PRIu64 ": %s", name, number, last_error());
	}
	feed_flush(&feed);
	return 0;
}

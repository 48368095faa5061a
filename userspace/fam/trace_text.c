// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "fam/record.h"
#include "fam/sources.h"

#define LINE_MAX_BYTES 65536
#define GAPS " \t,;\""
#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"
#define DEFAULT_SIZE 1
#define FORM "write a line as ' L 04a2b040,8', with L, S, M or I"
#define DOUBT \
	"its addresses have no 0x and no letter, so they may be decimal; give --addresses decimal or --addresses hex"
/* So many real addresses in hexadecimal all but surely hold a letter. */
#define ENOUGH_ADDRESSES 16
#define NULL_POINTER "(nil)"

struct reader {
	struct feed feed;
	enum fam_addresses addresses;
	/* Of the addresses with no 0x: whether one showed itself to be hexadecimal. */
	bool has_hex;
	/* The others: how many, and how many are a multiple of 8 under each reading. */
	uint64_t plain, aligned_hex, aligned_decimal;
};

/* Lackey's own lines start with ==PID== or --PID--, and one for a superblock with SB. */
static bool says_nothing(const char *line)
{
	return !*line || *line == '#' || strncmp(line, "==", 2) == 0 ||
	       strncmp(line, "--", 2) == 0 || strncmp(line, "SB ", 3) == 0;
}

static void weigh_address(struct reader *reader, const char *text, size_t digits)
{
	/* Lackey pads to 8 places, and Pin on Windows to 16. */
	if (strspn(text, DIGITS) < digits || (*text == '0' && digits % 8 == 0)) {
		reader->has_hex = true;
		return;
	}
	reader->plain++;
	reader->aligned_hex += strtoull(text, NULL, 16) % 8 == 0;
	reader->aligned_decimal += strtoull(text, NULL, 10) % 8 == 0;
}

static bool may_be_decimal(const struct reader *reader)
{
	return !reader->has_hex &&
	       (reader->plain >= ENOUGH_ADDRESSES || reader->aligned_decimal > reader->aligned_hex);
}

/* Moves @rest past the address. */
static int parse_address(struct reader *reader, const char **rest, uint64_t *address)
{
	bool is_marked = strncasecmp(*rest, "0x", 2) == 0;
	bool is_decimal = !is_marked && reader->addresses == ADDRESSES_DECIMAL;
	const char *text = *rest + (is_marked ? 2 : 0);
	size_t digits = strspn(text, is_decimal ? DIGITS : HEX), most = is_decimal ? 20 : 16;
	bool is_plain = !is_marked && !reader->addresses && strspn(text, DIGITS) == digits;

	*address = 0;
	/* As %p prints 0, which a prefetch may name. */
	if (strncasecmp(text, NULL_POINTER, strlen(NULL_POINTER)) == 0) {
		*rest = text + strlen(NULL_POINTER);
		return 0;
	}
	errno = 0;
	*address = strtoull(text, NULL, is_decimal ? 10 : 16);
	if (!digits || digits > most || errno || !strchr(GAPS, text[digits]))
		return fail("it has no address of 1 to %zu %sdecimal digits; " FORM, most,
			    is_decimal ? "" : "hexa");
	if ((uint64_t)(((int64_t)*address >> RECORD_ADDRESS_BITS) + 1) > 1)
		return fail(
			is_plain && !reader->has_hex
				? DOUBT
				: "its address is wider than the 48 bits of four page-table levels; mask it");
	if (!is_marked && !reader->addresses && !reader->has_hex)
		weigh_address(reader, text, digits);
	*rest = text + digits;
	return 0;
}

static int parse_size(const char *text, bool is_pin, bool is_unended, uint64_t *size)
{
	size_t digits;

	if (*text ? !is_pin && strcmp(text, ",") == 0 : is_unended)
		return fail("it is cut off before its size; " FORM);
	text += strspn(text, GAPS);
	digits = strspn(text, DIGITS);
	*size = digits ? strtoull(text, NULL, 10) : DEFAULT_SIZE;
	text += digits;
	/* Pin's other pinatrace prints the size, and then the data. */
	if (is_pin && digits && strspn(text, GAPS))
		text += strspn(text, GAPS HEX "xX");
	if (text[strspn(text, GAPS)] || !*size || *size > RECORD_SIZE_MAX)
		return fail("it does not end in a size of 1 to %d bytes; " FORM, RECORD_SIZE_MAX);
	return 0;
}

static int take_line(struct reader *reader, const char *line, bool is_unended)
{
	const char *start = line + strspn(line, GAPS);
	/* Pin starts a line with the instruction's address and a colon. */
	size_t before_colon = strspn(start, HEX "xX");
	bool is_pin = before_colon && start[before_colon] == ':';
	uint64_t address, size;
	int kind;

	if (says_nothing(start))
		return 0;
	line = start + (is_pin ? before_colon + 1 : 0);
	line += strspn(line, GAPS);
	kind = toupper((unsigned char)*line);
	if (!kind || !strchr("LSMIRW", kind) || !strspn(line + 1, GAPS))
		return fail("'%.40s' is no access; " FORM ", or put # before it", start);
	line += 1 + strspn(line + 1, GAPS);
	if (parse_address(reader, &line, &address) || parse_size(line, is_pin, is_unended, &size))
		return -1;
	if (kind == 'I')
		feed_put(&reader->feed, NUMBER_RECORD(RECORD_INSTRUCTIONS, 1));
	if (strchr("LRM", kind))
		feed_put(&reader->feed, ACCESS_RECORD(RECORD_READ, address, size));
	if (strchr("SWM", kind))
		feed_put(&reader->feed, ACCESS_RECORD(RECORD_WRITE, address, size));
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
				"a NUL byte, as in UTF-16 or xz; give plain text or gzip, or pipe it to -");
		if (length == LINE_MAX_BYTES)
			return fail("the line is over 64 KiB; " FORM);
		line[length++] = c;
	}
	if (c == '\r' && (c = getc_unlocked(stream)) != '\n')
		ungetc(c, stream);
	line[length] = '\0';
	if (ferror(stream) && errno == EBADMSG)
		return fail("the gzip is damaged or cut short; copy it again");
	return ferror(stream) ? fail("%m; name a file that you can read") : length || c != EOF;
}

int trace_text(struct model *model, FILE *stream, const char *name, enum fam_addresses addresses)
{
	struct reader reader = { .feed.model = model, .addresses = addresses };
	char line[LINE_MAX_BYTES + 1];
	uint64_t number;

	for (number = 1;; number++) {
		int got = read_line(stream, line);

		if (!got)
			break;
		if (got < 0 || take_line(&reader, line + bom_length(line), feof(stream)))
			return fail("%s: line %" PRIu64 ": %s", name, number, last_error());
	}
	if (may_be_decimal(&reader))
		return fail("%s: line 1 to line %" PRIu64 ": " DOUBT, name, number - 1);
	feed_flush(&reader.feed);
	return 0;
}

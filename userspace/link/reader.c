// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "link/reader.h"

/* Far more than pcm gives eight sockets without its per-core columns. */
#define MAX_FIELDS 4096
#define PCM_UNIT_BYTES 1e6
#define UPI_FLIT_BYTES (64.0 / 9)
#define QPI_FLIT_BYTES 8.0
/* The most in one direction, as in analysis/tieremu/link/screen.py, which gives the grounds. */
#define LINK_BYTES_PER_S 128e9
#define SOCKET_BYTES_PER_S 512e9
#define SYSTEM_BYTES_PER_S 4096e9
#define MEMORY_FACTOR 8

enum {
	IN,
	OUT
};

struct row {
	int count;
	char *fields[MAX_FIELDS];
};

struct reader {
	struct link_sums *sums;
	unsigned long skip;
	double interval_s;
	/* When the sample before ended, on the file's own clock. */
	double previous_s;

	/* PCM: the header's width, and the places of the two figures, or -1. */
	int width;
	int columns[2];
	bool is_link[MAX_FIELDS];
	/* pcm-numa: the length of the open block. */
	double block_s;

	/* perf: the sample whose lines are being gathered. */
	double time_s;
	double bytes[2];
	unsigned int parts_seen;
	bool scaled;
};

static void split(char *line, struct row *row)
{
	const char *separator = strchr(line, ';') ? ";" : ",";

	for (row->count = 0; line && row->count < MAX_FIELDS; row->count++) {
		char *field = strsep(&line, separator);
		size_t length = strlen(field);

		while (length && strchr(" \n", field[length - 1]))
			field[--length] = '\0';
		row->fields[row->count] = field + strspn(field, " ");
	}
}

static int place_of(const struct row *row, const char *name)
{
	for (int i = 0; i < row->count; i++)
		if (strcmp(row->fields[i], name) == 0)
			return i;
	return -1;
}

/* No counter or clock gives more, and sums of such numbers stay finite. */
static bool is_amount(double value)
{
	return value >= 0 && value <= 0x1p64;
}

/* NAN for a missing field, and for "<not counted>", "N/A", "-nan" and PCM's -1. */
static double number_at(const struct row *row, int place)
{
	double value;
	char *end;

	if (place < 0 || place >= row->count)
		return NAN;
	value = strtod(row->fields[place], &end);
	return end > row->fields[place] && !*end && is_amount(value) ? value : NAN;
}

enum sample_kind {
	SAMPLE_COUNTED,
	SAMPLE_ZERO,
	SAMPLE_WRAPPED,
	SAMPLE_BLANK
};

static enum sample_kind kind_of(const double *figures)
{
	if (isnan(figures[0]) || isnan(figures[1]))
		return SAMPLE_BLANK;
	return figures[0] || figures[1] ? SAMPLE_COUNTED : SAMPLE_ZERO;
}

/* The clock of a short sample is too coarse to judge a rate by. */
static bool is_beyond(const struct reader *reader, double amount, double span_s, double per_s)
{
	return amount > per_s * fmax(is_amount(span_s) ? span_s : reader->interval_s, 1);
}

static enum sample_kind kind_within(const struct reader *reader, const double *figures,
				    double span_s, double per_s)
{
	return is_beyond(reader, fmax(figures[0], figures[1]), span_s, per_s) ? SAMPLE_WRAPPED
									      : kind_of(figures);
}

static void add_sample(struct reader *reader, enum sample_kind kind, double span_s,
		       const double *figures)
{
	struct link_sums *sums = reader->sums;

	if (sums->samples++ < reader->skip)
		return;
	if (!is_amount(span_s))
		span_s = reader->interval_s;
	if (kind == SAMPLE_WRAPPED) {
		sums->wrapped_s += span_s;
		return;
	}
	if (kind != SAMPLE_COUNTED) {
		*(kind == SAMPLE_ZERO ? &sums->zero_s : &sums->blank_s) += span_s;
		return;
	}
	sums->covered_s += span_s;
	sums->scaled |= reader->scaled;
	for (int i = 0; i < 2; i++)
		if (!isnan(figures[i]))
			sums->figures[i] = fmax(sums->figures[i], 0) + figures[i];
}

/* The Date and Time at the start of a row of pcm, or NAN. */
static double stamp_of(const struct row *row)
{
	struct tm stamp = { 0 };
	const char *fraction;

	if (row->count < 2 || !strptime(row->fields[0], "%Y-%m-%d", &stamp))
		return NAN;
	fraction = strptime(row->fields[1], "%H:%M:%S", &stamp);
	return fraction ? (double)timegm(&stamp) + strtod(fraction, NULL) : NAN;
}

static int place_of_either(const struct row *row, const char *name, const char *other)
{
	return place_of(row, place_of(row, name) >= 0 ? name : other);
}

static bool pcm_has_wrapped(const struct reader *reader, const struct row *row, const double *bytes,
			    double span_s)
{
	for (int i = 0; i < reader->width; i++)
		if (reader->is_link[i] &&
		    is_beyond(reader, number_at(row, i) * PCM_UNIT_BYTES, span_s, LINK_BYTES_PER_S))
			return true;
	return is_beyond(reader, fmax(bytes[IN], bytes[OUT]), span_s, SYSTEM_BYTES_PER_S);
}

static void read_pcm(struct reader *reader, const struct row *row)
{
	double stamp_s = stamp_of(row), span_s = stamp_s - reader->previous_s, bytes[2];
	enum sample_kind kind;

	if (strcmp(row->fields[0], "Date") == 0) {
		reader->width = row->count;
		reader->columns[IN] = place_of_either(row, "TotalUPIin", "TotalQPIin");
		reader->columns[OUT] = place_of_either(row, "TotalUPIout", "TotalQPIout");
		for (int i = 0; i < row->count; i++)
			reader->is_link[i] = fnmatch("[UQ]PI[0-9]*", row->fields[i], 0) == 0;
	}
	if (isnan(stamp_s) || !reader->width || row->count < reader->width)
		return;

	for (int i = 0; i < 2; i++)
		bytes[i] = number_at(row, reader->columns[i]) * PCM_UNIT_BYTES;
	/* The first row has no stamp before it, and the wall clock can be set back. */
	if (!reader->previous_s || span_s <= 0)
		span_s = reader->interval_s;
	if (pcm_has_wrapped(reader, row, bytes, span_s))
		kind = SAMPLE_WRAPPED;
	/* Summed over all sockets, neither is ever 0. Haswell and Broadwell have no "in". */
	else if (bytes[IN] == 0 || bytes[OUT] == 0)
		kind = SAMPLE_ZERO;
	else if (reader->columns[IN] < 0 && bytes[OUT] > 0)
		kind = SAMPLE_COUNTED;
	else
		kind = kind_of(bytes);
	add_sample(reader, kind, span_s, bytes);
	reader->previous_s = stamp_s;
}

static void read_pcm_numa(struct reader *reader, const struct row *row)
{
	static const char elapsed[] = "Time elapsed:";
	const char *first = row->fields[0];

	if (strncmp(first, elapsed, strlen(elapsed)) == 0) {
		reader->block_s = strtod(first + strlen(elapsed), NULL) / 1000;
	} else if (strcmp(first, "Core") == 0) {
		reader->width = row->count;
		reader->columns[0] = place_of(row, "Local DRAM accesses");
		reader->columns[1] = place_of(row, "Remote DRAM accesses");
	} else if (strcmp(first, "*") == 0 && reader->width && row->count > reader->width) {
		/* Unlike the header, a whole row ends in a separator. */
		double accesses[] = { number_at(row, reader->columns[0]),
				      number_at(row, reader->columns[1]) };
		double most = SYSTEM_BYTES_PER_S * MEMORY_FACTOR / LINE_BYTES;

		add_sample(reader, kind_within(reader, accesses, reader->block_s, most),
			   reader->block_s, accesses);
	}
}

/* A sample is whole when its events have given every part. */
#define ALL_PARTS 0x7

static const struct {
	const char *name;
	double flit_bytes;
	int direction;
	unsigned int parts;
} perf_events[] = {
	{ "upi_tx", UPI_FLIT_BYTES, OUT, 0x1 },	   { "upi_rx", UPI_FLIT_BYTES, IN, 0x6 },
	{ "qpi_tx", QPI_FLIT_BYTES, OUT, 0x1 },	   { "qpi_rx_drs", QPI_FLIT_BYTES, IN, 0x2 },
	{ "qpi_rx_ncb", QPI_FLIT_BYTES, IN, 0x4 },
};

static void end_perf_sample(struct reader *reader)
{
	double span_s = reader->time_s - reader->previous_s;

	/* It watches one socket. */
	if (reader->parts_seen == ALL_PARTS)
		add_sample(reader, kind_within(reader, reader->bytes, span_s, SOCKET_BYTES_PER_S),
			   span_s, reader->bytes);
	reader->previous_s = reader->time_s;
	reader->bytes[IN] = reader->bytes[OUT] = 0;
	reader->parts_seen = 0;
	reader->scaled = false;
}

/* Around the event's name: value, unit, name, time running, percentage running. */
static void read_perf(struct reader *reader, const struct row *row)
{
	double time_s = number_at(row, 0);

	for (size_t i = 0; i < ARRAY_SIZE(perf_events); i++) {
		int name = place_of(row, perf_events[i].name);

		if (name < 0 || isnan(time_s))
			continue;
		if (time_s != reader->time_s)
			end_perf_sample(reader);
		reader->time_s = time_s;
		reader->bytes[perf_events[i].direction] +=
			number_at(row, name - 2) * perf_events[i].flit_bytes;
		reader->parts_seen |= perf_events[i].parts;
		reader->scaled |= name + 3 < row->count && number_at(row, name + 2) < 100;
	}
}

struct cursor {
	int fd;
	off_t offset;
};

static ssize_t read_at_cursor(void *cookie, char *buffer, size_t size)
{
	struct cursor *cursor = cookie;
	ssize_t length = pread(cursor->fd, buffer, size, cursor->offset);

	if (length > 0)
		cursor->offset += length;
	return length;
}

/* Far above PCM's longest. Root reads this file, and a user may write it. */
#define LINE_BYTES_MAX (4 << 20)

int link_sum(enum link_tool tool, const struct link_request *request, unsigned long skip,
	     struct link_sums *sums)
{
	static void (*const read_row[])(struct reader *, const struct row *) = {
		[LINK_PERF] = read_perf,
		[LINK_PCM] = read_pcm,
		[LINK_PCM_NUMA] = read_pcm_numa,
	};
	struct reader reader = { .sums = sums,
				 .skip = skip,
				 .interval_s = (double)request->interval_ns / NS_PER_S };
	struct cursor cursor = { .fd = request->data_fd };
	FILE *stream = fopencookie(&cursor, "r", (cookie_io_functions_t){ .read = read_at_cursor });
	struct row row;
	char *line;
	int result;

	*sums = (struct link_sums){ .figures = { NAN, NAN } };
	if (!stream)
		return fail("cannot read the data of %s: %m", link_tool_name(tool));
	line = allocate(LINE_BYTES_MAX, 1);
	while (fgets(line, LINE_BYTES_MAX, stream)) {
		split(line, &row);
		read_row[tool](&reader, &row);
	}
	if (tool == LINK_PERF)
		end_perf_sample(&reader);
	result = ferror(stream) ? fail("cannot read the data of %s: %m", link_tool_name(tool)) : 0;
	free(line);
	fclose(stream);
	return result;
}

// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/units.h"

#define DIGITS "0123456789"

struct unit {
	const char *name;
	uint64_t scale;
};

struct quantity {
	const char *noun;
	const char *examples;
	const struct unit *units;
};

static const struct unit size_units[] = {
	{ "B", 1 },    { "K", KIB },   { "KB", KIB },  { "KiB", KIB }, { "M", MIB },
	{ "MB", MIB }, { "MiB", MIB }, { "G", GIB },   { "GB", GIB },  { "GiB", GIB },
	{ "T", TIB },  { "TB", TIB },  { "TiB", TIB }, { NULL, 0 },
};

static const struct unit time_units[] = {
	{ "ns", 1 },	   { "us", NS_PER_US },	     { "\u00b5s", NS_PER_US }, { "ms", NS_PER_MS },
	{ "s", NS_PER_S }, { "min", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S }, { NULL, 0 },
};

static const struct unit rate_units[] = {
	{ "B/s", 1 },		{ "KB/s", 1000 },	   { "MB/s", 1000000 },
	{ "GB/s", 1000000000 }, { "TB/s", 1000000000000 }, { NULL, 0 },
};

/* Reads digits with an optional fraction. strtold() alone would take signs, hex and "inf". */
static const char *scan_decimal(const char *text, long double *value)
{
	size_t length = strspn(text, DIGITS);
	char *end;

	if (text[length] == '.')
		length += 1 + strspn(text + length + 1, DIGITS);
	*value = strtold(text, &end);
	return length && end == text + length ? end : NULL;
}

static int parse_quantity(const char *text, const struct quantity *kind, uint64_t *result)
{
	long double value;
	const char *suffix = scan_decimal(text, &value);

	if (suffix && !*suffix) {
		*result = 0;
		if (value == 0)
			return 0;
		return fail("the %s '%s' has no unit; write it like %s", kind->noun, text,
			    kind->examples);
	}
	for (const struct unit *unit = kind->units; suffix && unit->name; unit++) {
		if (strcasecmp(suffix + (*suffix == ' '), unit->name) != 0)
			continue;
		value *= unit->scale;
		if (value >= INT64_MAX)
			return fail("the %s '%s' is too large; write it like %s", kind->noun, text,
				    kind->examples);
		*result = (uint64_t)(value + 0.5L);
		return 0;
	}
	return fail("'%s' is not a %s; write it like %s", text, kind->noun, kind->examples);
}

int parse_size(const char *text, uint64_t *bytes)
{
	static const struct quantity size = { "size", "512M or 40G (K, M, G, T)", size_units };

	return parse_quantity(text, &size, bytes);
}

int parse_time(const char *text, uint64_t *ns)
{
	static const struct quantity time = { "time", "200ns or 10s (ns, us, ms, s, min, h)",
					      time_units };

	return parse_quantity(text, &time, ns);
}

int parse_rate(const char *text, uint64_t *bytes_per_s)
{
	static const struct quantity rate = { "rate", "500MB/s or 16GB/s", rate_units };
	size_t length = strlen(text);

	/* "Gb/s" is how networks write bits; "gb/s" is only lazy. */
	if (length > 4 && strcmp(text + length - 3, "b/s") == 0 &&
	    isupper((unsigned char)text[length - 4]))
		return fail("'%s' could mean bits; write it like %s", text, rate.examples);
	return parse_quantity(text, &rate, bytes_per_s);
}

int refuse_decimal_comma(const char *list)
{
	char whole[21], fraction[21], unit[8], more;

	if (sscanf(list, " %20[0-9],%20[0-9] %7[^0-9,. ] %c", whole, fraction, unit, &more) != 3)
		return 0;
	return fail(
		"'%s' may be one value with a decimal comma, or two; write %s.%s%s for one, or %s%s,%s%s for two",
		list, whole, fraction, unit, whole, unit, fraction, unit);
}

int parse_frequency(const char *text, uint64_t *hz)
{
	static const struct unit units[] = { { "MHz", 1000000 },
					     { "GHz", 1000000000 },
					     { NULL, 0 } };
	static const struct quantity frequency = { "frequency", "800MHz or 1.4GHz", units };

	return parse_quantity(text, &frequency, hz);
}

int parse_percent(const char *text, double *percent)
{
	long double value;
	const char *suffix = scan_decimal(text, &value);

	if (!suffix || (*suffix && strcmp(suffix, "%") != 0) || value > 100)
		return fail("'%s' is not a percentage; give one from 0%% to 100%%", text);
	*percent = (double)value;
	return 0;
}

int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count)
{
	errno = 0;
	*count = strtoull(text, NULL, 10);
	if (!*text || text[strspn(text, DIGITS)] || errno || *count < min || *count > max)
		return fail("'%s' is out of range; give a whole number from %" PRIu64
			    " to %" PRIu64,
			    text, min, max);
	return 0;
}

static struct quantity_text scaled_text(double value, double step, const char *const *names)
{
	struct quantity_text text;
	int decimals = value < 10 && value != (int)value ? 2 : 0;

	for (; value >= step && names[1]; names++) {
		value /= step;
		decimals = value < 10 ? 2 : 1;
	}
	snprintf(text.s, sizeof(text.s), "%.*f %s", decimals, value, *names);
	return text;
}

struct quantity_text size_text(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };

	return scaled_text((double)bytes, 1024, names);
}

struct quantity_text time_text(double ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s", NULL };

	return scaled_text(ns, 1000, names);
}

struct quantity_text rate_text(double bytes_per_s)
{
	static const char *const names[] = { "B/s", "kB/s", "MB/s", "GB/s", NULL };

	return scaled_text(bytes_per_s, 1000, names);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void sleep_ns(uint64_t ns)
{
	struct timespec span = { .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };

	nanosleep(&span, NULL);
}

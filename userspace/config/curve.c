// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "config/curve.h"

#define EXAMPLE "50%:+20ns, 100%:+200ns"
#define MAX_TEXT 512

static int parse_added(char *text, uint64_t *ns)
{
	for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]); length--)
		text[length - 1] = '\0';
	if (parse_time(text, ns))
		return -1;
	if (*ns > MAX_LATENCY_NS)
		return fail("the curve adds %s; keep it to %s", text, time_text(MAX_LATENCY_NS).s);
	return 0;
}

/* The + is required, so that a total latency is not taken for an added one. */
static int parse_point(const char *text, struct curve_point *point)
{
	char load[32], added[32], mixed[32], extra;
	bool has_mixed = strchr(text, '/');

	if (has_mixed ? sscanf(text, " %31[0-9] %% : + %31[^:;%+/]/ + %31[^:;%+/]%c", load, added,
			       mixed, &extra) != 3
		      : sscanf(text, " %31[0-9] %% : + %31[^:;%+]%c", load, added, &extra) != 2)
		return fail(
			"'%s' is not a whole percentage and an added time; write a curve like %s",
			text + strspn(text, " \t"), EXAMPLE);
	if (parse_count(load, 1, 100, &point->load_percent))
		return fail("a curve has no point at %s%%; give loads from 1%% to 100%%", load);
	return parse_added(added, &point->added_ns)
		       ?: parse_added(has_mixed ? mixed : added, &point->mixed_added_ns);
}

static int check_rise(uint64_t last_ns, uint64_t ns, uint64_t load)
{
	if (ns < last_ns)
		return fail("the curve falls from +%" PRIu64 "ns to +%" PRIu64 "ns at %" PRIu64
			    "%%; make each point add at least as much as the one before",
			    last_ns, ns, load);
	return 0;
}

static int append_point(void *points, const char *text)
{
	struct curve *curve = points;
	struct curve_point last = { 0 }, point;

	if (curve->count)
		last = curve->points[curve->count - 1];
	if (parse_point(text, &point))
		return -1;
	if (curve->count == MAX_CURVE_POINTS)
		return fail("the curve has too many points; keep %d at most", MAX_CURVE_POINTS);
	if (point.load_percent <= last.load_percent)
		return fail("the curve has %" PRIu64 "%% after %" PRIu64
			    "%%; give each load once, in rising order",
			    point.load_percent, last.load_percent);
	if (check_rise(last.added_ns, point.added_ns, point.load_percent) ||
	    check_rise(last.mixed_added_ns, point.mixed_added_ns, point.load_percent))
		return -1;
	curve->points[curve->count++] = point;
	return 0;
}

int points_parse(const char *text, int (*add)(void *points, const char *point), void *points)
{
	char copy[MAX_TEXT + 1], *rest = copy;

	if (snprintf(copy, sizeof(copy), "%s", text) > MAX_TEXT)
		return fail("the list of points is too long; keep it to %d bytes", MAX_TEXT);
	while (rest)
		if (add(points, strsep(&rest, ",")))
			return -1;
	return 0;
}

int curve_parse(const char *text, struct curve *curve)
{
	struct curve parsed = { 0 };

	if (points_parse(text, append_point, &parsed))
		return -1;
	*curve = parsed;
	return 0;
}

int bandwidth_parse(const char *text, uint64_t *bytes_per_s)
{
	uint64_t rate;

	if (parse_rate(text, &rate))
		return -1;
	if (rate < MIN_LINK_BYTES_PER_S || rate > MAX_LINK_BYTES_PER_S)
		return fail("a bandwidth of %s is out of range; give one from %llu"
			    "MB/s to %lluGB/s",
			    text, MIN_LINK_BYTES_PER_S / 1000000,
			    MAX_LINK_BYTES_PER_S / 1000000000);
	*bytes_per_s = rate;
	return 0;
}

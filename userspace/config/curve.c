// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "config/curve.h"

#define EXAMPLE "50%:+20ns, 100%:+200ns"
#define MAX_TEXT 512

/* The + is required, so that a total latency is not taken for an added one. */
static int parse_point(const char *point, uint64_t *load_percent, uint64_t *added_ns)
{
	char load[32], added[32], extra;
	size_t length;

	if (sscanf(point, " %31[0-9] %% : + %31[^:;%+]%c", load, added, &extra) != 2)
		return fail(
			"'%s' is not a whole percentage and an added time; write a curve like %s",
			point + strspn(point, " \t"), EXAMPLE);
	for (length = strlen(added); length && strchr(" \t", added[length - 1]); length--)
		added[length - 1] = '\0';
	if (parse_count(load, 1, 100, load_percent))
		return fail("a curve has no point at %s%%; give loads from 1%% to 100%%", load);
	if (parse_time(added, added_ns))
		return -1;
	if (*added_ns > MAX_LATENCY_NS)
		return fail("the curve adds %s; keep it to %s", added, time_text(MAX_LATENCY_NS).s);
	return 0;
}

static int append_point(struct curve *curve, const char *point)
{
	uint64_t last_load = curve->count ? curve->points[curve->count - 1].load_percent : 0;
	uint64_t last_ns = curve->count ? curve->points[curve->count - 1].added_ns : 0;
	uint64_t load, ns;

	if (parse_point(point, &load, &ns))
		return -1;
	if (curve->count == MAX_CURVE_POINTS)
		return fail("the curve has too many points; keep %d at most", MAX_CURVE_POINTS);
	if (load <= last_load)
		return fail("the curve has %" PRIu64 "%% after %" PRIu64
			    "%%; give each load once, in rising order",
			    load, last_load);
	if (ns < last_ns)
		return fail("the curve falls from +%" PRIu64 "ns to +%" PRIu64 "ns at %" PRIu64
			    "%%; make each point add at least as much as the one before",
			    last_ns, ns, load);
	curve->points[curve->count].load_percent = load;
	curve->points[curve->count++].added_ns = ns;
	return 0;
}

int curve_parse(const char *text, struct curve *curve)
{
	char copy[MAX_TEXT + 1], *rest = copy;
	struct curve parsed = { 0 };

	if (snprintf(copy, sizeof(copy), "%s", text) > MAX_TEXT)
		return fail("the curve is too long; keep it to %d bytes", MAX_TEXT);
	while (rest)
		if (append_point(&parsed, strsep(&rest, ",")))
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

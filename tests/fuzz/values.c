// SPDX-License-Identifier: MIT
/*
 * What is typed as one value: quantities, lists, levels and curves. Every parser gets each input.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "claim.h"
#include "base/files.h"
#include "base/idset.h"
#include "base/loi.h"
#include "config/curve.h"
#include "config/ini_file.h"

/* Three digits are shown, and a half is rounded. */
static bool shown_closely(uint64_t shown, uint64_t value)
{
	return fabs((double)shown - (double)value) <= 0.006 * value;
}

/* Returns whether it is one. @unit is the smallest, or NULL if that is not 1. */
static bool check_quantity(int (*parse)(const char *, uint64_t *), const char *unit,
			   const char *text, uint64_t *value)
{
	uint64_t again;

	if (!TAKES(parse(text, value)))
		return false;
	CLAIM(*value <= INT64_MAX);
	CLAIM(isdigit((unsigned char)text[*text == '.']));
	CLAIM(TAKES(parse(path("0%s", text).s, &again)) && again == *value);
	if (unit)
		CLAIM(TAKES(parse(path("%" PRIu64 "%s", *value, unit).s, &again)) &&
		      again == *value);
	return true;
}

static void check_quantities(const char *text)
{
	uint64_t size, ns, rate, hz, shown;
	bool is_size = check_quantity(parse_size, "B", text, &size);
	bool is_time = check_quantity(parse_time, "ns", text, &ns);
	bool is_rate = check_quantity(parse_rate, "B/s", text, &rate);
	bool is_frequency = check_quantity(parse_frequency, NULL, text, &hz);

	/* Only a bare 0 is of several kinds. */
	if (is_size + is_time + is_rate + is_frequency > 1)
		CLAIM(!text[strspn(text, "0.")]);
	/* What is printed can be typed back. Near the top, it is rounded to more than fits. */
	if (is_size && size < INT64_MAX / 2)
		CLAIM(TAKES(parse_size(size_text(size).s, &shown)) && shown_closely(shown, size));
	if (is_time && ns < INT64_MAX / 2)
		CLAIM(TAKES(parse_time(time_text(ns).s, &shown)) && shown_closely(shown, ns));
	if (is_rate && rate < INT64_MAX / 2)
		CLAIM(TAKES(parse_rate(rate_text(rate).s, &shown)) && shown_closely(shown, rate));
	if (TAKES(bandwidth_parse(text, &shown)))
		CLAIM(is_rate && shown == rate && rate >= MIN_LINK_BYTES_PER_S &&
		      rate <= MAX_LINK_BYTES_PER_S);
}

static bool spells(const char *digits, const char *format, uint64_t number)
{
	while (digits[0] == '0' && digits[1])
		digits++;
	return strcasecmp(digits, path(format, number).s) == 0;
}

static void check_numbers(const char *text)
{
	uint64_t number;
	double percent;

	if (TAKES(parse_percent(text, &percent)))
		CLAIM(percent >= 0 && percent <= 100);
	if (TAKES(parse_count(text, 0, UINT64_MAX, &number)))
		CLAIM(spells(text, "%" PRIu64, number));
	if (TAKES(parse_count(text, 3, 1000, &number)))
		CLAIM(number >= 3 && number <= 1000);
	if (TAKES(ini_parse_number(text, &number)))
		CLAIM(strncasecmp(text, "0x", 2) == 0 ? spells(text + 2, "%" PRIx64, number)
						      : spells(text, "%" PRIu64, number));
}

static void check_lists(const char *text)
{
	bool ids[INI_MAX_ID + 1] = { false };
	bool is_ini_list = TAKES(ini_parse_ids(text, ids));
	struct idset set, again;

	if (!TAKES(idset_parse(text, &set)))
		return;
	CLAIM(!*text == !idset_count(&set));
	CLAIM(TAKES(idset_parse(idset_text(&set).s, &again)));
	CLAIM(memcmp(&set, &again, sizeof(set)) == 0);
	/* The two parsers of lists agree wherever both take the text. */
	for (int id = 0; is_ini_list && id <= INI_MAX_ID; id++)
		CLAIM(ids[id] == idset_has(&set, id));
}

static void check_loi(const char *text)
{
	struct loi_flags flags = { .given = true };
	struct loi_range range;
	double top, level;

	if (!TAKES(flag_loi(&(struct flag){ .target = &flags }, text)))
		return;
	flags.seed_given = flags.is_range;
	CLAIM(TAKES(loi_flags_resolve(&flags, &top, &range)) && top >= 0 && top <= 100);
	if (!flags.is_range)
		return;
	level = loi_level(&range, strlen(text));
	CLAIM(range.low >= 0 && range.low < range.high && range.high == top);
	CLAIM(level >= range.low && level <= range.high);
}

static void check_curve(const char *text)
{
	struct line written = { "" };
	uint64_t last_load = 0, last_ns = 0;
	struct curve curve, again;

	if (!TAKES(curve_parse(text, &curve)))
		return;
	CLAIM(curve.count >= 1 && curve.count <= MAX_CURVE_POINTS);
	for (uint64_t i = 0; i < curve.count; i++) {
		CLAIM(curve.points[i].load_percent > last_load);
		CLAIM(curve.points[i].added_ns >= last_ns);
		last_load = curve.points[i].load_percent;
		last_ns = curve.points[i].added_ns;
		list_append(&written, path("%" PRIu64 "%%:+%" PRIu64 "ns/+%" PRIu64 "ns", last_load,
					   last_ns, curve.points[i].mixed_added_ns)
					      .s);
	}
	CLAIM(last_load <= 100 && last_ns <= MAX_LATENCY_NS);
	CLAIM(TAKES(curve_parse(written.s, &again)) && memcmp(&curve, &again, sizeof(curve)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	check_quantities(text);
	check_numbers(text);
	check_lists(text);
	check_loi(text);
	check_curve(text);
	free(text);
	return 0;
}

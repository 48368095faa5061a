// SPDX-License-Identifier: MIT
#include "base/loi.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/seeded.h"

int flag_loi(const struct flag *flag, const char *text)
{
	struct loi_flags *flags = flag->target;
	struct loi_range *range = &flags->range;
	const char *dots = strstr(text, "..");

	flags->is_range = dots;
	if (!dots)
		return parse_percent(text, &range->high);
	if (dots[2] == '.' ||
	    parse_percent(path("%.*s", (int)(dots - text), text).s, &range->low) ||
	    parse_percent(dots + 2, &range->high))
		return fail("'%s' is no range; give two levels from 0 to 100, as in 0..50", text);
	if (range->low >= range->high)
		return fail("'%s' does not rise; give the lower level first, or one level alone",
			    text);
	return 0;
}

int loi_flags_resolve(const struct loi_flags *flags, double *loi, struct loi_range *range)
{
	*loi = flags->given ? flags->range.high : NAN;
	*range = (struct loi_range){ 0 };
	if (!flags->is_range && (flags->period_given || flags->seed_given))
		return fail("%s is for a level that changes; give a range, as in --loi 0..50",
			    flags->period_given ? "--loi-period" : "--seed");
	if (!flags->is_range)
		return 0;
	*range = flags->range;
	if (!flags->period_given)
		range->period_ns = LOI_PERIOD_DEFAULT_NS;
	if (range->period_ns < LOI_PERIOD_MIN_NS)
		return fail("--loi-period is too short for a level to be held; give at least %s",
			    time_text(LOI_PERIOD_MIN_NS).s);
	/* Short enough to type, and to pass through readers of JSON that have only doubles. */
	if (!flags->seed_given)
		range->seed = (uint32_t)seeded(now_ns(), getpid());
	return 0;
}

double loi_level(const struct loi_range *range, uint64_t period)
{
	double share = ldexp(seeded(range->seed, period) >> 11, -53);
	double level = round(10 * (range->low + share * (range->high - range->low))) / 10;

	return fmin(fmax(level, range->low), range->high);
}

void loi_range_to_json(const struct loi_range *range, json_object *object)
{
	if (!range->period_ns) {
		json_put_null(object, "loi_range");
		return;
	}
	object = json_put_object(object, "loi_range");
	json_put_double(object, "low", range->low);
	json_put_double(object, "high", range->high);
	json_put_double(object, "period_s", range->period_ns / 1e9);
	json_put_u64(object, "seed", range->seed);
}

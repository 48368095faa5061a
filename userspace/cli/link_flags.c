// SPDX-License-Identifier: MIT
#include "cli/link_flags.h"

#include <strings.h>

#include "base/error.h"
#include "machine/module.h"
#include "machine/rights.h"

int flag_tier(const struct flag *flag, const char *text)
{
	return tier_load(text, flag->target);
}

int flag_bandwidth(const struct flag *flag, const char *text)
{
	*(uint64_t *)flag->target = NO_LIMIT;
	return strcasecmp(text, "max") == 0 ? 0 : bandwidth_parse(text, flag->target);
}

int flag_curve(const struct flag *flag, const char *text)
{
	return curve_parse(text, flag->target);
}

int flag_peaks(const struct flag *flag, const char *text)
{
	return peaks_parse(text, flag->target);
}

/* A tier's keep their proportions on a link of another width. */
static int resolve_peaks(const struct link_flags *flags, struct link_model *model)
{
	bool on = model->bytes_per_s && model->bytes_per_s != NO_LIMIT;

	model->peaks = flags->model.peaks;
	if (model->peaks.count)
		return on ? peaks_check(&model->peaks, model->bytes_per_s)
			  : fail("--peaks leaves out the peak of reads alone; add --bandwidth");
	if (on)
		model->peaks = flags->tier.peaks;
	for (uint64_t i = 0; i < model->peaks.count; i++)
		model->peaks.points[i].bytes_per_s *=
			(double)model->bytes_per_s / flags->tier.bytes_per_s;
	return 0;
}

static int check_mixed_curve(const struct link_model *model)
{
	if (model->peaks.count || model->bytes_per_s == NO_LIMIT)
		return 0;
	for (uint64_t i = 0; i < model->curve.count; i++)
		if (model->curve.points[i].mixed_added_ns != model->curve.points[i].added_ns)
			return fail(
				"the curve has times with writes, but the link has no peak with them; give one at 50%% reads, by --peaks or in the tier file");
	return 0;
}

int link_flags_resolve(const struct link_flags *flags, struct link_model *model)
{
	model->bytes_per_s = flags->model.bytes_per_s ?: flags->tier.bytes_per_s;
	model->curve = flags->model.curve.count ? flags->model.curve : flags->tier.curve;
	if (flags->model.curve.count && (!model->bytes_per_s || model->bytes_per_s == NO_LIMIT))
		return fail("--curve gives loads as shares of a bandwidth; add --bandwidth");
	return resolve_peaks(flags, model) ?: check_mixed_curve(model);
}

int link_flags_for_job(const struct link_flags *flags, struct link_model *model)
{
	if (link_flags_resolve(flags, model))
		return -1;
	return model->bytes_per_s ? need_node_wide("a modelled link") : 0;
}

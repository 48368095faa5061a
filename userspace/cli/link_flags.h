/* SPDX-License-Identifier: MIT */
/* The flags that describe the remote tier and the link to it. */
#ifndef TIEREMU_LINK_FLAGS_H
#define TIEREMU_LINK_FLAGS_H

#include "base/options.h"
#include "config/tier_file.h"
#include "machine/link_model.h"

struct link_flags {
	struct tier_file tier;
	struct link_model model;
};

int flag_tier(const struct flag *flag, const char *text);
int flag_bandwidth(const struct flag *flag, const char *text);
int flag_curve(const struct flag *flag, const char *text);
int flag_peaks(const struct flag *flag, const char *text);

#define LINK_FLAGS(link, tier_help)                                                       \
	FLAG("tier", "NAME|FILE", flag_tier, &(link)->tier, tier_help),                   \
		FLAG("bandwidth", "RATE|max", flag_bandwidth, &(link)->model.bytes_per_s, \
		     "model a link this wide, such as 16GB/s, shared by all jobs"),       \
		FLAG("curve", "PCT%:+TIME,...", flag_curve, &(link)->model.curve,         \
		     "the latency that each load on it adds"),                            \
		FLAG("peaks", "PCT%:RATE,...", flag_peaks, &(link)->model.peaks,          \
		     "its peak both ways together, at each share of reads")

/* The tier's link, with the other flags over it. */
int link_flags_resolve(const struct link_flags *flags, struct link_model *model);
/* The same for one job, whose user must then be allowed to change the link of all. */
int link_flags_for_job(const struct link_flags *flags, struct link_model *model);

#endif

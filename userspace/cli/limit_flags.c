// SPDX-License-Identifier: MIT
#include "cli/limit_flags.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "result/rank.h"
#include "uapi.h"

#define MIN_PAGED_BYTES (4 * MIB)

int flag_share(const struct flag *flag, const char *text)
{
	struct share *share = flag->target;

	*share =
		(struct share){ .given = true, .is_percent = strchr(text, '%'), .bytes = NO_LIMIT };
	if (strcasecmp(text, "max") == 0)
		return 0;
	return share->is_percent ? parse_percent(text, &share->percent)
				 : parse_size(text, &share->bytes);
}

/* Of a job of several ranks, each takes its own. */
static struct path result_file(const char *folder)
{
	struct rank rank = rank_of_self();
	struct path own, file = path("%s/run.json", folder_of_rank(&rank, folder, &own));

	return exists(file.s) ? file : path("%s/run.json", folder);
}

static int footprint_of_result(const char *folder, struct footprint *footprint)
{
	json_object *result OWNED_JSON = json_load(result_file(folder).s);
	bool finished = strcmp(json_get_text(result, "state"), "finished") == 0;
	uint64_t whole = json_get_u64(result, "peak_with_files_bytes");

	footprint->bytes = json_get_u64(result, "peak_bytes");
	footprint->file_bytes = whole > footprint->bytes ? whole - footprint->bytes : 0;
	if (!finished || !footprint->bytes)
		return fail(
			"%s holds no finished run; give the --out of one, or a size such as 40G",
			folder);
	return 0;
}

int flag_footprint(const struct flag *flag, const char *text)
{
	struct footprint *footprint = flag->target;

	*footprint = (struct footprint){ .measure = strcasecmp(text, "measure") == 0 };
	if (footprint->measure)
		return 0;
	if (!parse_size(text, &footprint->bytes))
		return footprint->bytes && footprint->bytes <= MAX_SIZE_BYTES
			       ? 0
			       : fail("'%s' is no footprint; give the program's peak, such as 40G",
				      text);
	if (!exists(text) && (isdigit((unsigned char)*text) || *text == '-'))
		return -1;
	return footprint_of_result(text, footprint);
}

int flag_latency(const struct flag *flag, const char *text)
{
	struct latency *latency = flag->target;

	*latency = (struct latency){ .given = true, .is_extra = *text == '+' };
	return parse_time(text + latency->is_extra, &latency->ns);
}

int flag_reads(const struct flag *flag, const char *text)
{
	return reads_parse(text, flag->target);
}

static int check_latency(uint64_t ns, bool paged)
{
	uint64_t most = paged ? MAX_REQUEST_NS : MAX_LATENCY_NS;

	if (ns > most)
		return fail("a latency of %s is above the limit; give at most %s", time_text(ns).s,
			    time_text(most).s);
	return 0;
}

static int check_mode(const struct limit_flags *flags)
{
	if (!flags->paged && flags->link.tier.paged && !flags->mode_given)
		return fail("%s is a paged tier; use it with 'tieremu run'",
			    flags->link.tier.file.s);
	if (flags->paged && flags->page_cache_given && flags->page_cache != PAGE_CACHE_COUNT)
		return fail(
			"page cache always fills the cap in paged mode; leave out --page-cache");
	return check_latency(flags->latency.ns, flags->paged);
}

int limits_check(const struct limit_flags *flags, uint64_t known_footprint, bool can_measure)
{
	struct link_model model;

	if (link_flags_resolve(&flags->link, &model) || check_mode(flags))
		return -1;
	if (flags->footprint.measure && !can_measure)
		return fail(
			"only 'run' can measure a footprint; give a size, or an earlier result");
	if (flags->local.is_percent && !flags->footprint.bytes && !flags->footprint.measure &&
	    !known_footprint)
		return fail("%g%% of what? Add --footprint SIZE%s, or give a size",
			    flags->local.percent, can_measure ? " or --footprint measure" : "");
	return 0;
}

static int apply_latency(const struct latency *latency, struct limits *limits)
{
	uint64_t native = native_latency_ns();

	if (check_latency(latency->ns, limits->paged))
		return -1;
	if (limits->paged) {
		limits->request_latency_ns =
			latency->ns + (latency->is_extra && latency->ns ? native : 0);
		return 0;
	}
	if (!latency->is_extra && latency->ns < native)
		return fail(
			"a total of %s is below this machine's native remote latency, %s; give more, or add to it as in --latency +200ns",
			time_text(latency->ns).s, time_text(native).s);
	limits->extra_latency_ns = latency->is_extra ? latency->ns : latency->ns - native;
	return 0;
}

int limits_apply(const struct limit_flags *flags, const struct tiers *tiers, struct limits *limits)
{
	const struct tier_file *tier = &flags->link.tier;
	uint64_t total = memory_of_nodes(&tiers->local_nodes, "MemTotal");
	bool awaits_footprint =
		flags->local.is_percent && flags->footprint.measure && !flags->footprint.bytes;

	if (flags->page_cache_given || limits->paged) {
		limits->count_page_cache = flags->page_cache == PAGE_CACHE_COUNT || limits->paged;
		limits->ignore_mapped_files = flags->page_cache == PAGE_CACHE_IGNORE;
	}
	if (flags->read_percent)
		limits->read_percent = flags->read_percent;
	if (flags->footprint.bytes)
		limits->footprint_bytes =
			flags->footprint.bytes +
			(limits->ignore_mapped_files ? 0 : flags->footprint.file_bytes);
	if (flags->local.given)
		limits->local_bytes = flags->local.is_percent
					      ? (uint64_t)round(limits->footprint_bytes *
								flags->local.percent / 100)
					      : flags->local.bytes;
	if (limits->local_bytes != NO_LIMIT && limits->local_bytes > total)
		return fail("%s is more than the local tier's %s; ask for less",
			    size_text(limits->local_bytes).s, size_text(total).s);
	if (limits->paged && limits->local_bytes < MIN_PAGED_BYTES && !awaits_footprint)
		return fail(
			"a paged job runs from local memory, and %s is too little; give at least %s",
			size_text(limits->local_bytes).s, size_text(MIN_PAGED_BYTES).s);
	if (flags->latency.given)
		return apply_latency(&flags->latency, limits);
	if (tier->latency_ns && apply_latency(&(struct latency){ .ns = tier->latency_ns }, limits))
		return fail("%s:%d: %s", tier->file.s, tier->latency_line, last_error());
	return 0;
}

int check_local_cpus(const char *flag, const struct idset *cpus, const struct tiers *tiers)
{
	struct idset foreign = idset_minus(cpus, &tiers->local_cpus);

	if (idset_count(&foreign))
		return fail("%s: CPU %s is not in the local tier; choose from %s", flag,
			    idset_text(&foreign).s, idset_text(&tiers->local_cpus).s);
	return 0;
}

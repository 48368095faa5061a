// SPDX-License-Identifier: MIT
/* Which parts a profile has, what each comes from, and in which pass. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "patterns/speed.h"
#include "recorders/profile/state.h"

#define ONE_PASS (PART(FOOTPRINT) | PART(TRAFFIC) | PART(HEAT) | PART(SITES) | PART(STALLS))

const char *const part_names[NR_PARTS] = { PART_NAMES };

int flag_modes(const struct flag *flag, const char *text)
{
	unsigned int *parts = flag->target;

	do {
		struct path name = path("%.*s", (int)strcspn(text, ","), text);
		unsigned int found = strcasecmp(name.s, "all") == 0 ? (1U << NR_PARTS) - 1 : 0;

		for (int part = 0; part < NR_PARTS; part++)
			found |= (unsigned int)(strcasecmp(name.s, part_names[part]) == 0) << part;
		if (!found)
			return fail(
				"'%s' is no part; give all, or some of footprint,traffic,heat,sites,stalls,prefetch,camat",
				name.s);
		*parts |= found;
		text = strchr(text, ',');
	} while (text++);
	return 0;
}

struct profile *profile_new(unsigned int parts, const char *events)
{
	struct profile *profile = allocate(1, sizeof(*profile));

	profile->parts = (parts ?: ONE_PASS) | PART(FOOTPRINT);
	/* An object's share of the accesses comes from the heat. */
	if (parts & PART(SITES))
		profile->parts |= PART(HEAT);
	profile->events = events;
	profile->warnings = json_object_new_array();
	profile->whole.bins.most = MAX_BINS;
	profile->row.most = BINS_PER_ROW;
	profile->local_ns = profile->remote_ns = NAN;
	profile->bandwidths = (struct bandwidths){ NAN, NAN };
	return profile;
}

static const char *why_no_sensor(const struct run *run, enum part part)
{
	if (part == PART_TRAFFIC && run->request.sensor == SENSOR_PMU)
		return "the pmu sensor does not count local traffic; leave out --sensor";
	if (run->jobless)
		return run->why_jobless.s;
	return run->request.limits.paged ? "the module's sensor does not watch a paged job" : NULL;
}

static enum source choose_source(struct profile *profile, const struct run *run, enum part part)
{
	const char *lacking = profile->plan.lacking[part].s;

	if (!(profile->parts & 1U << part))
		return FROM_NOTHING;
	if (!*lacking)
		return FROM_PERF;
	if (!why_no_sensor(run, part))
		return FROM_MODULE;
	profile->left_out[part] =
		printable(path("%s. Or: %s", lacking, why_no_sensor(run, part)).s);
	return FROM_NOTHING;
}

/* This one a user can have mended, so it is worth a word even where the module stands in. */
static void warn_of_paranoia(struct profile *profile)
{
	for (int part = 0; part < NR_PARTS; part++) {
		if (strstr(profile->plan.lacking[part].s, "perf_event_paranoid")) {
			add_warning(profile->warnings, "%s", profile->plan.lacking[part].s);
			return;
		}
	}
}

static void announce(const struct plan *plan)
{
	if (plan->nr_passes == 1)
		return;
	fprintf(stderr,
		"tieremu: the parts cannot share the counters, so the program will run %d times:\n",
		plan->nr_passes);
	for (int i = 0; i < plan->nr_passes; i++)
		fprintf(stderr, "  %d. %s\n", i + 1, plan->passes[i].purpose);
}

/* PCM programs the cores' counters too, perhaps behind the kernel's back. Only one can have them.
 */
static void keep_apart_from_pcm(struct profile *profile, enum link_tool *link)
{
	if (!plan_takes_counters(&profile->plan))
		return;
	if (*link == LINK_AUTO)
		*link = LINK_PERF;
	else if (*link == LINK_PCM || *link == LINK_PCM_NUMA)
		plan_spare_events(&profile->plan, profile->parts, true,
				  "PCM has the cores' counters; leave out --link");
}

int profile_plan(struct profile *profile, struct run *run)
{
	struct plan *plan = &profile->plan;

	if (plan_make(plan, profile->parts, profile->events,
		      run->jobless ? run->why_jobless.s : NULL))
		return -1;
	if (run->request.attaches) {
		plan_spare_events(plan, profile->parts, false,
				  "perf_event follows only a program that tieremu starts");
		if (profile->parts & PART(SITES))
			profile->left_out[PART_SITES] = printable(
				"it made its allocations before; pages.csv has the heat by address");
	}
	keep_apart_from_pcm(profile, &run->request.link);
	plan_fit_tiers(plan, &run->tiers, !why_no_sensor(run, PART_TRAFFIC));
	profile->whole.counts = counts_new(plan);
	profile->traffic_from = choose_source(profile, run, PART_TRAFFIC);
	profile->heat_from = choose_source(profile, run, PART_HEAT);
	for (int part = PART_STALLS; part <= PART_CAMAT; part++)
		if (profile->parts & 1U << part)
			profile->left_out[part] = plan->lacking[part];
	run->request.profiled =
		profile->traffic_from == FROM_MODULE || profile->heat_from == FROM_MODULE;
	run->wants_objects = profile->parts & PART(SITES) && !run->request.attaches;
	warn_of_paranoia(profile);
	announce(plan);
	return 0;
}

int profile_passes(const struct profile *profile)
{
	return profile->plan.nr_passes;
}

void profile_next_pass(struct profile *profile, struct run *run)
{
	const struct pass *pass = &profile->plan.passes[++profile->pass];

	fprintf(stderr, "tieremu: run %d of %d: %s\n", profile->pass + 1, profile->plan.nr_passes,
		pass->purpose);
	profile->phases.later_pass = true;
	run->request.profiled = run->wants_objects = false;
	run->request.prefetchers_off = pass->prefetchers_off;
}

void profile_lose_pass(struct profile *profile, const char *cause)
{
	add_warning(profile->warnings, "the run for %s could not start: %s",
		    profile->plan.passes[profile->pass].purpose, cause);
}

/* 'up' has measured both tiers if it chose the counters. */
static int find_latencies(struct profile *profile, const struct run *run)
{
	const struct tiers *tiers = &run->tiers;
	uint64_t local_ns;

	if (sensor_default() == SENSOR_PMU &&
	    !read_limit(TIEREMU_CONFIGFS "/local_latency_ns", &local_ns)) {
		profile->local_ns = local_ns;
		profile->remote_ns = native_latency_ns();
		return 0;
	}
	if (run->interrupted)
		return fail("the profile was interrupted");
	if (measure_own_latency(&profile->local_ns))
		return -1;
	profile->remote_ns = profile->local_ns;
	return counts_traffic(profile->whole.counts).remote_bytes != 0 &&
			       idset_count(&tiers->remote_nodes)
		       ? measure_latency(&tiers->local_cpus, &tiers->remote_nodes,
					 &profile->remote_ns)
		       : 0;
}

void profile_finish(struct profile *profile, const struct run *run)
{
	if (profile->parts & PART(STALLS) && !profile->left_out[PART_STALLS].s[0] &&
	    find_latencies(profile, run))
		profile->no_latency = printable(last_error());
	if (!profile->traffic_from)
		return;
	if (run->jobless)
		profile->no_bandwidth = run->why_jobless;
	else if (run->interrupted)
		profile->no_bandwidth = printable("the profile was interrupted");
	else if (tier_bandwidths(&run->tiers, &run->request.cpus, run->link_model.bytes_per_s,
				 &profile->bandwidths))
		profile->no_bandwidth = printable(last_error());
}

static void free_scope(struct scope *scope)
{
	if (scope->counts)
		counts_free(scope->counts);
	bins_clear(&scope->bins);
	free(scope->site_accesses);
}

void profile_free(struct profile *profile)
{
	for (int i = 0; i < profile->phases.count; i++)
		free_scope(&profile->phases.at[i].scope);
	for (int i = 0; i < MAILBOX_SITES; i++)
		json_object_put(profile->sites.at[i].stack);
	free_scope(&profile->whole);
	bins_clear(&profile->row);
	json_object_put(profile->warnings);
	plan_free(&profile->plan);
	free(profile);
}

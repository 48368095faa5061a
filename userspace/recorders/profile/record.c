// SPDX-License-Identifier: MIT
/* One pass: readings of the counters and the footprint, shared among the phases by their time. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "recorders/interference.h"
#include "recorders/profile/state.h"

#define POLL_NS (250 * NS_PER_MS)
#define FIRST_READING_NS (20 * NS_PER_MS)
/*
 * Regular readings may take a 1000th of the time; all of the recorder, for more of them, a 200th.
 */
#define REGULAR_FACTOR 1000
#define EDGE_FACTOR 200
#define MAX_CREDIT_NS (4 * (int64_t)NS_PER_MS)
/* The readings of a row are due whatever they cost, and must not rule out all others. */
#define MAX_DEBT_NS (4 * (int64_t)NS_PER_MS)

static uint64_t cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void leave_out(struct profile *profile, enum part part, const char *reason)
{
	profile->left_out[part] = printable(reason);
}

void profile_begin(struct profile *profile, struct run *run)
{
	struct folder *folder = &run->folder;
	pid_t pid = run->request.pid;

	profile->folder = folder;
	profile->counters = counters_open(&profile->plan, profile->pass, pid);
	if (!profile->counters)
		add_warning(profile->warnings, "run %d has no counts: %s", profile->pass + 1,
			    last_error());
	if (!profile->pass && profile->heat_from == FROM_PERF &&
	    !(profile->sampler = sampler_open(&profile->plan, pid))) {
		profile->heat_from = run->files.heat_fd >= 0 ? FROM_MODULE : FROM_NOTHING;
		if (!profile->heat_from)
			leave_out(profile, PART_HEAT, last_error());
	}
	if (!profile->pass && profile->heat_from) {
		folder_add_table(folder, TABLE_HEAT);
		folder_add_table(folder, TABLE_PAGES);
	}
	if (run->wants_objects && run->reader.trouble[0])
		leave_out(profile, PART_SITES, run->reader.trouble);
	run->reader.mailbox->wants_phases = true;
	tree_add(&profile->tree, pid);
	profile->credit_ns = MAX_CREDIT_NS;
	profile->used_ns = cpu_ns();
	profile->read_ns = profile->looked_ns = profile->due_ns = now_ns();
	profile->start_ns = profile->start_ns ?: profile->read_ns;
}

static void raise_to(struct held *peak, struct held held)
{
	peak->bytes = MAX(peak->bytes, held.bytes);
	peak->local_bytes = MAX(peak->local_bytes, held.local_bytes);
	peak->remote_bytes = MAX(peak->remote_bytes, held.remote_bytes);
}

/* With no job, procfs fills in for the module. A process that has ended leaves only its mark. */
static void stand_in(struct profile *profile, struct run *run, uint64_t most)
{
	struct job_stats *stats = &run->view.stats;
	struct tree *tree = &profile->tree;
	struct held now;

	tree_walk(tree, &run->tiers);
	now = tree_held(tree);
	most = MAX(most, now.bytes);
	if (run->finished)
		most = MAX(most,
			   run->high_water_bytes - MIN(run->high_water_bytes, tree->file_bytes));
	stats->local_bytes = now.local_bytes;
	stats->remote_bytes = now.remote_bytes;
	stats->peak_bytes = MAX(stats->peak_bytes, most);
	stats->peak_remote_bytes =
		MAX(stats->peak_remote_bytes, (uint64_t)(most * tree->remote_share));
	stats->peak_local_bytes =
		MAX(stats->peak_local_bytes, (uint64_t)(most * (1 - tree->remote_share)));
}

static struct held held_now(const struct job_stats *stats)
{
	return (struct held){ stats->local_bytes + stats->remote_bytes, stats->local_bytes,
			      stats->remote_bytes };
}

/* The most that is known to have been held between two readings. */
static struct held held_between(const struct job_stats *before, const struct job_stats *stats)
{
	struct held most = held_now(before);

	raise_to(&most, held_now(stats));
	if (stats->peak_bytes > before->peak_bytes)
		most.bytes = stats->peak_bytes;
	if (stats->peak_local_bytes > before->peak_local_bytes)
		most.local_bytes = stats->peak_local_bytes;
	if (stats->peak_remote_bytes > before->peak_remote_bytes)
		most.remote_bytes = stats->peak_remote_bytes;
	return most;
}

static void add_share(struct profile *profile, struct scope *scope, const struct job_stats *stats,
		      uint64_t ns, uint64_t interval_ns)
{
	const struct job_stats *before = &profile->stats;
	double share = MIN((double)ns / interval_ns, 1);

	scope->counts = scope->counts ?: counts_new(&profile->plan);
	if (profile->counters)
		counts_add(scope->counts, profile->counters, share, ns);
	if (profile->pass)
		return;
	scope->local_read_bytes += share * (stats->local_read_bytes - before->local_read_bytes);
	scope->remote_read_bytes += share * (stats->remote_read_bytes - before->remote_read_bytes);
	scope->probe_bytes += share * profile->fresh_probe_bytes;
	scope->probe_ns += MIN(ns, interval_ns);
}

static void share_out(struct profile *profile, const struct job_stats *stats, uint64_t interval_ns)
{
	struct held most = held_between(&profile->stats, stats);

	add_share(profile, &profile->whole, stats, interval_ns, interval_ns);
	if (!profile->pass)
		raise_to(&profile->whole.peak, most);
	for (struct phase *at = profile->phases.at; at < profile->phases.at + profile->phases.count;
	     at++) {
		if (at->fresh_ns)
			add_share(profile, &at->scope, stats, at->fresh_ns, interval_ns);
		/*
		 * A reading comes just after an edge, and that sliver must not claim what came
		 * before.
		 */
		if (!profile->pass && (at->brief || 2 * at->fresh_ns > interval_ns))
			raise_to(&at->scope.peak, most);
		else if (!profile->pass && at->open)
			raise_to(&at->scope.peak, held_now(stats));
		if (!profile->pass && at->fresh_ns < interval_ns / 10 * 9)
			at->mixed_ns += at->fresh_ns;
		at->fresh_ns = 0;
		at->brief = false;
	}
	profile->stats = *stats;
}

static void follow_objects(struct profile *profile, const struct run *run, uint64_t now)
{
	sites_end(&profile->sites, run->finished ? NULL : &profile->tree, now);
	sites_look(&profile->sites, &run->tiers, (now - profile->looked_ns) / 1e9);
	profile->looked_ns = now;
}

static bool follows_growth(const struct profile *profile)
{
	return !profile->pass && profile->parts & PART(STALLS) &&
	       !profile->left_out[PART_STALLS].s[0];
}

/* Returns the CPU time that it took, without the walks, which keep their own pace. */
static uint64_t take_reading(struct profile *profile, struct run *run, uint64_t now)
{
	uint64_t start = cpu_ns(), most = 0, cost;

	if (profile->counters)
		counters_read(profile->counters);
	if (!run->jobless)
		job_read_stats(run->request.name, &run->view.stats);
	if (!profile->pass) {
		most = tree_update(&profile->tree);
		profile->row.most = BINS_PER_ROW + BINS_PER_PROCESS * profile->tree.count;
		follow_objects(profile, run, now);
	}
	cost = cpu_ns() - start;
	if (run->jobless)
		stand_in(profile, run, most);
	phases_advance(&profile->phases, now, run->finished);
	share_out(profile, &run->view.stats, MAX(now - profile->read_ns, 1));
	if (follows_growth(profile))
		growth_note(&profile->growth,
			    (struct growth_point){ (now - profile->start_ns) / 1e9,
						   profile->whole.peak.bytes,
						   counts_stall_cycles(profile->whole.counts) });
	return cost;
}

static void pay(struct profile *profile, uint64_t now)
{
	uint64_t used = cpu_ns();
	int64_t credit = MIN(profile->credit_ns + (int64_t)(now - profile->read_ns) / EDGE_FACTOR,
			     MAX_CREDIT_NS);

	profile->credit_ns = MAX(credit - (int64_t)(used - profile->used_ns), -MAX_DEBT_NS);
	profile->used_ns = used;
}

static uint64_t edge_allowed_ns(const struct profile *profile)
{
	return profile->read_ns + (profile->credit_ns < 0 ? -profile->credit_ns * EDGE_FACTOR : 0);
}

static void read_probe(struct profile *profile, const struct run *run)
{
	uint64_t bytes = interference_bytes(run);

	profile->fresh_probe_bytes = bytes - profile->probe_bytes;
	profile->probe_bytes = bytes;
}

/* A program that fills its memory at once must not seem to grow until the first regular reading. */
static uint64_t growth_due_ns(const struct profile *profile)
{
	uint64_t gap_ns = MAX((profile->read_ns - profile->start_ns) / 2, FIRST_READING_NS);

	return follows_growth(profile) ? profile->read_ns + gap_ns : UINT64_MAX;
}

uint64_t profile_poll(struct profile *profile, struct run *run, bool ends_row)
{
	struct mailbox *mailbox = run->reader.mailbox;
	bool at_edge = mailbox->wake_after_ns == UINT64_MAX;
	uint64_t now = now_ns(), cost;
	bool reads = ends_row || at_edge || now >= MIN(profile->due_ns, growth_due_ns(profile));

	if (reads) {
		read_probe(profile, run);
		phases_check_threads(&profile->phases);
	}
	take_in(profile, run);
	if (reads) {
		cost = take_reading(profile, run, now);
		pay(profile, now);
		profile->read_ns = now;
		profile->due_ns = now + REGULAR_FACTOR * cost;
		mailbox->wake_after_ns = edge_allowed_ns(profile);
	}
	if (ends_row && !profile->pass && profile->heat_from)
		write_heat_row(profile, run->wall_ns);
	return MIN(now + POLL_NS, growth_due_ns(profile));
}

static void doubt_intake(struct profile *profile, const struct run *run)
{
	const struct mailbox *mailbox = run->reader.mailbox;
	uint64_t untracked = mailbox->untracked_objects + profile->sites.dropped;
	uint64_t lost =
		profile->sampler ? sampler_lost(profile->sampler) : run->view.stats.lost_rounds;

	if (run->reader.trouble[0] && !profile->left_out[PART_SITES].s[0])
		add_warning(profile->warnings, "there are no phases: %s", run->reader.trouble);
	if (mailbox->lost_notes)
		add_warning(
			profile->warnings,
			"%" PRIu64
			" markers and allocations were lost: they came too fast, or their thread was killed",
			(uint64_t)mailbox->lost_notes);
	if (untracked)
		add_warning(profile->warnings,
			    "%" PRIu64
			    " objects are left out: there were too many, or too many sites",
			    untracked);
	if (lost && profile->heat_from)
		add_warning(
			profile->warnings,
			"%" PRIu64
			" samples of heat were lost, since the recorder had no CPU; leave it one",
			lost);
}

static void name_sites(struct profile *profile, const struct run *run)
{
	const char *name = profile->tree.static_name;

	if (*name || !profile->sites.tracker_loaded)
		add_warning(
			profile->warnings,
			"%s is a static binary, or does not let a library be preloaded, so its objects are unknown; link it dynamically",
			printable(*name ? name : basename(run->command[0])).s);
	if (sites_resolve(&profile->sites, run->reader.mailbox))
		add_warning(profile->warnings, "the objects have no names: %s", last_error());
}

void profile_end(struct profile *profile, struct run *run)
{
	if (run->finished && !profile->pass) {
		doubt_intake(profile, run);
		if (profile->sampler && sampler_starved(profile->sampler))
			leave_out(profile, PART_HEAT, sampler_starved(profile->sampler));
		if (profile->heat_from)
			write_pages(profile);
		if (run->wants_objects && !run->reader.trouble[0])
			name_sites(profile, run);
	}
	profile->passes_done += run->finished && (!profile->pass || !run->exit_status);
	if (profile->counters)
		counters_close(profile->counters);
	if (profile->sampler)
		sampler_close(profile->sampler);
	profile->sampler = NULL;
}

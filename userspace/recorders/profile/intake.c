// SPDX-License-Identifier: MIT
/* Samples of accesses, booked to the phases and the objects of their time. */
#include <inttypes.h>
#include <numaif.h>
#include <stdlib.h>

#include "base/memory.h"
#include "job/recorder.h"
#include "recorders/profile/rounds.h"
#include "recorders/profile/state.h"

#define SAMPLES_AT_ONCE 4096

/* The whole run and the phases that were open at some time. */
struct scopes {
	int count;
	struct scope *at[MAX_PHASES + 1];
};

/* Bounded, so that a flood of notes does not hold up all else. */
static void take_notes_until(struct profile *profile, struct run *run, uint64_t ns)
{
	struct note note;

	for (int i = 0; i < MAILBOX_NOTES && mailbox_next(&run->reader, &note, run->finished);
	     i++) {
		if (note.ns > ns)
			break;
		phases_note(&profile->phases, &note);
		if (!profile->pass)
			sites_note(&profile->sites, &note);
		if (note.kind == NOTE_LOADED)
			tree_add(&profile->tree, note.pid);
		mailbox_done(&run->reader, placement_serve(run, &note));
	}
}

static void find_scopes(struct profile *profile, struct run *run, uint64_t ns,
			struct scopes *scopes)
{
	struct phase *phases[MAX_PHASES];

	take_notes_until(profile, run, ns);
	scopes->count = phases_at(&profile->phases, ns, phases);
	for (int i = 0; i < scopes->count; i++) {
		scopes->at[i] = &phases[i]->scope;
		scopes->at[i]->moments++;
		if (phases[i] - profile->phases.at < PHASES_WITH_BINS)
			phases[i]->scope.bins.most = MAX_BINS;
	}
	scopes->at[scopes->count++] = &profile->whole;
}

static void book(struct profile *profile, const struct scopes *scopes, const struct access *access,
		 bool saturated)
{
	int site = access->count ? sites_find(&profile->sites, access->pid, access->address) : -1;

	if (access->count)
		bins_add(&profile->row, access);
	if (site >= 0 && access->remote)
		profile->sites.at[site].remote_accesses += access->count;
	for (int i = 0; i < scopes->count; i++) {
		struct scope *scope = scopes->at[i];

		scope->accesses += access->count;
		scope->remote_accesses += access->remote ? access->count : 0;
		scope->saturated_accesses += saturated ? access->count : 0;
		scope->samples += access->count > 0;
		if (scope->bins.most)
			bins_add(&scope->bins, access);
		if (site >= 0 && !scope->site_accesses)
			scope->site_accesses = allocate(MAILBOX_SITES, sizeof(double));
		if (site >= 0)
			scope->site_accesses[site] += access->count;
	}
}

static void take_round(struct profile *profile, struct run *run, const struct heat_round *round)
{
	struct scopes scopes;

	if (!round_is_sound(round)) {
		profile->unsound_rounds++;
		return;
	}
	find_scopes(profile, run, round->time_ns, &scopes);
	profile->probes += round->count;
	for (uint32_t i = 0; i < round->count; i++) {
		uint64_t probe = round->probes[i];
		struct access access = { .address = probe & ~PROBE_FLAGS,
					 .count = round_accesses(round, probe & PROBE_TOUCHES),
					 .pid = round->pid,
					 .shift = round->shift,
					 .remote = probe & PROBE_REMOTE,
					 .half = round->lap % 2 };

		if (probe & PROBE_HUGE)
			profile->huge_probes++;
		else
			book(profile, &scopes, &access,
			     round_saturated(round, probe & PROBE_TOUCHES));
	}
}

static int by_time(const void *a, const void *b)
{
	const struct sampled_access *x = a, *y = b;

	return (x->ns > y->ns) - (x->ns < y->ns);
}

static bool lies_remote(const struct sampled_access *sample, const struct tiers *tiers)
{
	void *page = (void *)sample->address;
	int node;

	return idset_count(&tiers->remote_nodes) &&
	       !move_pages(sample->pid, 1, &page, NULL, &node, 0) && node >= 0 &&
	       idset_has(&tiers->remote_nodes, node);
}

static void take_samples(struct profile *profile, struct run *run)
{
	static struct sampled_access samples[SAMPLES_AT_ONCE];
	struct scopes scopes;
	size_t count;

	do {
		count = sampler_read(profile->sampler, samples, SAMPLES_AT_ONCE);
		qsort(samples, count, sizeof(*samples), by_time);
		for (size_t i = 0; i < count; i++) {
			struct access access = { .address = samples[i].address,
						 .count = samples[i].period,
						 .pid = samples[i].pid,
						 .remote = lies_remote(&samples[i], &run->tiers),
						 .half = drand48() < 0.5 };

			find_scopes(profile, run, samples[i].ns, &scopes);
			book(profile, &scopes, &access, false);
		}
	} while (count == SAMPLES_AT_ONCE);
}

void take_in(struct profile *profile, struct run *run)
{
	struct heat_round round;

	while (next_round(run, &round))
		if (!profile->pass && profile->heat_from == FROM_MODULE)
			take_round(profile, run, &round);
	if (profile->sampler)
		take_samples(profile, run);
	take_notes_until(profile, run, UINT64_MAX);
}

/* In one write, so that a kill leaves whole rows. */
static void write_bins(struct profile *profile, enum table table, const struct bins *bins,
		       const char *prefix)
{
	struct bin *sorted = bins_sorted(bins);
	unsigned int bits = bins->shift + PAGE_SHIFT;
	char *text = NULL;
	size_t size;
	FILE *rows = open_memstream(&text, &size);

	for (size_t i = 0; rows && i < bins->count; i++)
		fprintf(rows, "%s%d,%#" PRIx64 ",%" PRIu64 ",%.0f,%.0f\n", prefix, sorted[i].pid,
			sorted[i].block << bits, UINT64_C(1) << bits,
			sorted[i].halves[0] + sorted[i].halves[1], sorted[i].remote);
	if (rows && !fclose(rows))
		folder_append(profile->folder, table, text);
	free(text);
	free(sorted);
}

void write_heat_row(struct profile *profile, uint64_t ns)
{
	write_bins(profile, TABLE_HEAT, &profile->row, path("%.3f,", ns / 1e9).s);
	bins_clear(&profile->row);
}

void write_pages(struct profile *profile)
{
	write_bins(profile, TABLE_PAGES, &profile->whole.bins, "");
}

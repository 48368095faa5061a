// SPDX-License-Identifier: MIT
#include "recorders/profile/phases.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "result/figures.h"

static struct phase *phase_of(struct phases *phases, const char *tag)
{
	for (int i = 0; i < phases->count; i++)
		if (strcmp(phases->at[i].tag, tag) == 0)
			return &phases->at[i];
	if (phases->count == MAX_PHASES || phases->later_pass)
		return NULL;
	memcpy(phases->at[phases->count].tag, tag, strlen(tag) + 1);
	return &phases->at[phases->count++];
}

/* The notes of different threads may be a little out of order, so time never goes back here. */
static void count_until(const struct phases *phases, struct phase *phase, uint64_t ns)
{
	uint64_t spent = phase->open && ns > phase->counted_ns ? ns - phase->counted_ns : 0;

	phase->counted_ns = MAX(phase->counted_ns, ns);
	phase->fresh_ns += spent;
	if (phases->later_pass)
		return;
	phase->wall_ns += spent;
	phase->thread_ns += spent * phase->open;
}

static void close_down_to(struct phases *phases, struct thread *thread, uint32_t depth, uint64_t ns)
{
	while (thread->depth > depth) {
		struct phase *phase = thread->stack[--thread->depth];

		if (!phase)
			continue;
		count_until(phases, phase, ns);
		if (--phase->open)
			continue;
		phase->brief |= phase->opened_ns >= phases->read_ns;
		phases->spells[phases->nr_spells++ % PAST_SPELLS] =
			(struct spell){ phase, phase->opened_ns, phase->counted_ns };
	}
}

static struct thread *thread_of(struct phases *phases, const struct note *note)
{
	struct thread *idle = NULL;

	for (struct thread *at = phases->threads; at < phases->threads + phases->nr_threads; at++) {
		if (at->id == note->thread)
			return at;
		if (!at->depth)
			idle = at;
	}
	if (!idle && phases->nr_threads < MAX_THREADS)
		idle = &phases->threads[phases->nr_threads++];
	if (idle)
		*idle = (struct thread){ .pid = note->pid, .id = note->thread };
	return idle;
}

/* A note says how deep its thread was, so one that was lost, or a fork, upsets no later one. */
static void start(struct phases *phases, struct thread *thread, const struct note *note)
{
	struct phase *phase =
		thread && note->depth < MAX_DEPTH ? phase_of(phases, note->tag) : NULL;

	if (!phase) {
		phases->dropped += !phases->later_pass;
		return;
	}
	close_down_to(phases, thread, note->depth, note->ns);
	while (thread->depth < note->depth)
		thread->stack[thread->depth++] = NULL;
	thread->stack[thread->depth++] = phase;
	count_until(phases, phase, note->ns);
	if (!phase->open++)
		phase->opened_ns = phase->counted_ns;
	phase->calls += !phases->later_pass;
}

void phases_note(struct phases *phases, const struct note *note)
{
	struct thread *thread;

	if (note->kind != NOTE_START && note->kind != NOTE_STOP)
		return;
	thread = thread_of(phases, note);
	if (note->kind == NOTE_START)
		start(phases, thread, note);
	else if (!note->depth)
		phases->unmatched_stops += !phases->later_pass;
	else if (thread)
		close_down_to(phases, thread, note->depth - 1, note->ns);
}

void phases_check_threads(struct phases *phases)
{
	for (struct thread *at = phases->threads; at < phases->threads + phases->nr_threads; at++)
		at->gone = at->depth && tgkill(at->pid, at->id, 0) && errno == ESRCH;
}

void phases_advance(struct phases *phases, uint64_t ns, bool all)
{
	for (struct thread *at = phases->threads; at < phases->threads + phases->nr_threads; at++) {
		if (!at->depth || !(all || at->gone))
			continue;
		phases->unstopped = at->stack[at->depth - 1] ?: phases->unstopped;
		close_down_to(phases, at, 0, ns);
	}
	for (int i = 0; i < phases->count; i++)
		count_until(phases, &phases->at[i], ns);
	phases->read_ns = ns;
}

int phases_at(struct phases *phases, uint64_t ns, struct phase **found)
{
	uint64_t kept = MIN(phases->nr_spells, PAST_SPELLS);
	int count = 0;

	for (int i = 0; i < phases->count; i++)
		if (phases->at[i].open && phases->at[i].opened_ns <= ns)
			found[count++] = &phases->at[i];
	for (uint64_t age = 1; age <= kept && count < MAX_PHASES; age++) {
		const struct spell *spell =
			&phases->spells[(phases->nr_spells - age) % PAST_SPELLS];

		if (spell->to_ns <= ns)
			break;
		if (spell->from_ns <= ns)
			found[count++] = spell->phase;
	}
	return count;
}

void phases_warn(const struct phases *phases, json_object *warnings)
{
	if (phases->unmatched_stops)
		add_warning(warnings,
			    "an unmatched tieremu_stop was ignored (%" PRIu64
			    " in all); a phase must stop in the thread that started it",
			    phases->unmatched_stops);
	if (phases->unstopped)
		add_warning(warnings,
			    "the phase '%s' was never stopped, and ends where its thread did",
			    printable(phases->unstopped->tag).s);
	if (phases->dropped)
		add_warning(warnings,
			    "%" PRIu64 " phases were left out; use at most %d tags, nested %d deep",
			    phases->dropped, MAX_PHASES, MAX_DEPTH);
}

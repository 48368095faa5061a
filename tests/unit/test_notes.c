// SPDX-License-Identifier: MIT
/* What the recorder makes of a program's notes: phases, objects, and a mailbox that is damaged. */
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "base/memory.h"
#include "base/units.h"
#include "job/mailbox_reader.h"
#include "recorders/profile/phases.h"
#include "recorders/profile/sites.h"

static void mark(struct phases *phases, uint64_t ns, int thread, uint32_t depth, const char *tag)
{
	struct note note = {
		.kind = tag ? NOTE_START : NOTE_STOP, .ns = ns, .thread = thread, .depth = depth
	};

	snprintf(note.tag, sizeof(note.tag), "%.*s", TAG_MAX, tag ?: "");
	phases_note(phases, &note);
}

static void overlapping_threads_count_once_in_wall_time(void)
{
	struct phases *phases = allocate(1, sizeof(*phases));
	struct phase *found[MAX_PHASES];

	mark(phases, 100, 1, 0, "a");
	mark(phases, 150, 2, 0, "a");
	mark(phases, 160, 2, 1, "b");
	mark(phases, 200, 1, 1, NULL);
	mark(phases, 250, 2, 2, NULL);
	mark(phases, 300, 2, 1, NULL);
	mark(phases, 400, 1, 0, "a");
	phases_advance(phases, 410, false);
	CHECK(phases->at[0].wall_ns == 210 && phases->at[0].thread_ns == 260);
	CHECK(phases->at[0].calls == 3 && phases->at[1].wall_ns == 90);
	CHECK(phases_at(phases, 170, found) == 2 && phases_at(phases, 350, found) == 0);
	CHECK(phases_at(phases, 260, found) == 1 && found[0] == &phases->at[0]);
	CHECK(phases_at(phases, 405, found) == 1 && !phases->unstopped);
	free(phases);
}

static void a_lost_note_upsets_no_later_phase(void)
{
	struct phases *phases = allocate(1, sizeof(*phases));

	mark(phases, 100, 1, 0, "its stop is lost");
	mark(phases, 200, 1, 0, "outer");
	mark(phases, 210, 1, 2, NULL);
	mark(phases, 300, 1, 1, NULL);
	CHECK(phases->at[0].wall_ns == 100 && phases->at[1].wall_ns == 100);
	CHECK(!phases->unmatched_stops && !phases->at[0].open && !phases->at[1].open);
	free(phases);
}

static void phases_past_the_limits_are_counted_and_left_out(void)
{
	struct phases *phases = allocate(1, sizeof(*phases));

	for (uint32_t depth = 0; depth < MAX_DEPTH + 3; depth++)
		mark(phases, 10, 1, depth, "deep");
	for (uint32_t depth = MAX_DEPTH + 3; depth; depth--)
		mark(phases, 20, 1, depth, NULL);
	CHECK(phases->dropped == 3 && phases->at[0].wall_ns == 10 && !phases->at[0].open);
	for (int i = 0; i < MAX_PHASES; i++) {
		mark(phases, 30, 1, 0, path("%d", i).s);
		mark(phases, 30, 1, 1, NULL);
	}
	CHECK(phases->dropped == 4 && phases->count == MAX_PHASES && !phases->unmatched_stops);
	free(phases);
}

static void tell(struct sites *sites, uint32_t kind, uint64_t ns, uint64_t from_mib, uint64_t mib,
		 uint32_t site)
{
	sites_note(sites, &(struct note){ .kind = kind,
					  .ns = ns,
					  .pid = 5,
					  .address = from_mib * MIB,
					  .bytes = mib * MIB,
					  .site = site });
}

static void objects_are_found_through_cuts_forks_and_execs(void)
{
	struct sites *sites = allocate(1, sizeof(*sites));

	tell(sites, NOTE_ALLOCATED, 10, 100, 10, 1);
	tell(sites, NOTE_ALLOCATED, 20, 50, 4, 2);
	tell(sites, NOTE_FREED, 30, 100, 2, 0);
	CHECK(sites_find(sites, 5, 101 * MIB) == -1 && sites_find(sites, 5, 102 * MIB) == 1);
	CHECK(sites_find(sites, 5, 54 * MIB - 1) == 2 && sites_find(sites, 5, 54 * MIB) == -1);

	sites_note(sites, &(struct note){ .kind = NOTE_LOADED, .pid = 3, .address = 5 });
	tell(sites, NOTE_ALLOCATED, 50, 50, 4, 3);
	CHECK(sites_find(sites, 3, 50 * MIB) == 2 && sites_find(sites, 5, 50 * MIB) == 3);
	CHECK(sites->at[2].lifetimes_ns == 30 && sites->at[2].allocations == 1);

	tell(sites, NOTE_LOADED, 90, 0, 0, 0);
	CHECK(sites_find(sites, 5, 105 * MIB) == -1 && sites_find(sites, 3, 105 * MIB) == 1);
	sites_end(sites, NULL, 1000);
	CHECK(!sites->nr_objects && sites->at[1].lifetimes_ns == 80 && !sites->at[1].live_bytes);
	CHECK(sites->at[1].peak_bytes == 10 * MIB);
	free(sites);
}

static void an_object_with_no_time_is_not_taken_for_a_copy(void)
{
	struct sites *sites = allocate(1, sizeof(*sites));

	tell(sites, NOTE_ALLOCATED, 0, 100, 10, 1);
	tell(sites, NOTE_FREED, 10, 100, 10, 0);
	tell(sites, NOTE_ALLOCATED, 20, 100, 10, 1);
	CHECK(sites->at[1].peak_bytes == 10 * MIB);
	free(sites);
}

static void a_half_written_note_holds_up_the_next_only_for_a_while(void)
{
	struct mailbox_reader reader;
	struct note note;

	CHECK(!mailbox_open(&reader, false));
	reader.mailbox->begun = 2;
	memset(&reader.mailbox->places[1].note, 'x', sizeof(note));
	reader.mailbox->places[1].written = 2;
	CHECK(!mailbox_next(&reader, &note, false));
	sleep_ns(250 * NS_PER_MS);
	CHECK(mailbox_next(&reader, &note, false) && strlen(note.tag) == TAG_MAX);
	CHECK(note.site < MAILBOX_SITES);
	mailbox_done(&reader, 0);
	reader.mailbox->begun = UINT64_MAX;
	CHECK(!mailbox_next(&reader, &note, true));
	mailbox_close(&reader);
}

int main(void)
{
	RUN(overlapping_threads_count_once_in_wall_time);
	RUN(a_lost_note_upsets_no_later_phase);
	RUN(phases_past_the_limits_are_counted_and_left_out);
	RUN(objects_are_found_through_cuts_forks_and_execs);
	RUN(an_object_with_no_time_is_not_taken_for_a_copy);
	RUN(a_half_written_note_holds_up_the_next_only_for_a_while);
	return finish();
}

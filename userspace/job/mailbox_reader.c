// SPDX-License-Identifier: MIT
#include "job/mailbox_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

#define TRACKER "../lib/tieremu/libtieremu-preload.so"
/* The writer was killed or stopped in the middle of its note. */
#define STUCK_NS (200 * NS_PER_MS)

/* @value comes before what the variable holds already. */
static char *prefixed(const char *name, const char *value)
{
	const char *old = getenv(name);
	char *text;

	return asprintf(&text, "%s=%s%s%s", name, value, old ? ":" : "", old ?: "") < 0 ? NULL
											: text;
}

static void add_tracker(struct desk *desk)
{
	struct path tracker;

	if (!realpath(beside_program(TRACKER).s, tracker.s) || strpbrk(tracker.s, " :")) {
		snprintf(
			desk->trouble, sizeof(desk->trouble),
			TRACKER
			" is not beside the command, or its path has a blank or a colon; install tieremu anew");
		return;
	}
	desk->variables[1] = prefixed("LD_PRELOAD", tracker.s);
	/* Or a program that was built with AddressSanitizer would refuse to start. */
	desk->variables[2] = prefixed("ASAN_OPTIONS", "verify_asan_link_order=0");
	desk->board->wants_objects = true;
}

/* It is reached by a path, since launchers close descriptors; and has no name left after a kill. */
static bool share(struct desk *desk)
{
	struct path name = path("tieremu-%" PRIx64, now_ns());
	sighandler_t on_limit = signal(SIGXFSZ, SIG_IGN);
	bool sized;

	desk->fd = memfd_create(name.s, MFD_CLOEXEC);
	sized = desk->fd >= 0 && !ftruncate(desk->fd, sizeof(*desk->board));
	signal(SIGXFSZ, on_limit);
	/* Giving up root has closed /proc/self to the user. */
	prctl(PR_SET_DUMPABLE, 1);
	return sized && asprintf(&desk->variables[0], BOARD_VARIABLE "=/proc/%d/fd/%d:%s", getpid(),
				 desk->fd, name.s) > 0;
}

int desk_open(struct desk *desk, bool wants_objects)
{
	bool shared;

	*desk = (struct desk){ 0 };
	shared = share(desk);
	if (!shared)
		snprintf(desk->trouble, sizeof(desk->trouble),
			 "no memory can be shared with the program: %m; raise 'ulimit -f'");
	desk->board =
		mmap(NULL, sizeof(*desk->board), PROT_READ | PROT_WRITE,
		     shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, shared ? desk->fd : -1, 0);
	if (desk->board == MAP_FAILED)
		return fail("out of memory");
	desk->board->version = BOARD_VERSION;
	desk->board->recorder = getpid();
	if (shared && wants_objects)
		add_tracker(desk);
	return 0;
}

static bool is_stuck(struct desk *desk)
{
	desk->stuck_since_ns = desk->stuck_since_ns ?: now_ns();
	return now_ns() - desk->stuck_since_ns > STUCK_NS;
}

/* The program can write anywhere on the board, so nothing from there is taken on trust. */
bool desk_next(struct desk *desk, struct note *note, bool last)
{
	struct board *board = desk->board;

	for (int skipped = 0; skipped < BOARD_NOTES && board->taken < board->begun; skipped++) {
		struct place *place = &board->places[board->taken % BOARD_NOTES];

		if (place->written == board->taken + 1) {
			*note = place->note;
			note->tag[TAG_MAX] = '\0';
			note->site %= BOARD_SITES;
			desk->stuck_since_ns = 0;
			return true;
		}
		if (!last && !is_stuck(desk))
			break;
		desk->stuck_since_ns = 0;
		board->lost_notes++;
		board->taken++;
	}
	return false;
}

void desk_done(struct desk *desk, int answer)
{
	struct board *board = desk->board;
	uint64_t ticket = board->taken + 1;

	if (board->places[board->taken % BOARD_NOTES].note.kind >= NOTE_MAKE_WAY)
		board->answers[ticket % BOARD_ANSWERS] = ticket << 16 | answer;
	board->taken = ticket;
}

void desk_close(struct desk *desk)
{
	desk->board->closed = true;
	munmap(desk->board, sizeof(*desk->board));
	close(desk->fd);
	for (size_t i = 0; i < ARRAY_SIZE(desk->variables); i++)
		free(desk->variables[i]);
}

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

static void add_tracker(struct mailbox_reader *reader)
{
	struct path tracker;

	if (!realpath(beside_program(TRACKER).s, tracker.s) || strpbrk(tracker.s, " :")) {
		snprintf(
			reader->trouble, sizeof(reader->trouble),
			TRACKER
			" is not beside the command, or its path has a blank or a colon; install tieremu anew");
		return;
	}
	reader->variables[1] = prefixed("LD_PRELOAD", tracker.s);
	/* Or a program that was built with AddressSanitizer would refuse to start. */
	reader->variables[2] = prefixed("ASAN_OPTIONS", "verify_asan_link_order=0");
	reader->mailbox->wants_objects = true;
}

/* It is reached by a path, since launchers close descriptors; and has no name left after a kill. */
static bool share(struct mailbox_reader *reader)
{
	struct path name = path("tieremu-%" PRIx64, now_ns());
	sighandler_t on_limit = signal(SIGXFSZ, SIG_IGN);
	bool sized;

	reader->fd = memfd_create(name.s, MFD_CLOEXEC);
	sized = reader->fd >= 0 && !ftruncate(reader->fd, sizeof(*reader->mailbox));
	signal(SIGXFSZ, on_limit);
	/* Giving up root has closed /proc/self to the user. */
	prctl(PR_SET_DUMPABLE, 1);
	return sized && asprintf(&reader->variables[0], MAILBOX_VARIABLE "=/proc/%d/fd/%d:%s",
				 getpid(), reader->fd, name.s) > 0;
}

int mailbox_open(struct mailbox_reader *reader, bool wants_objects)
{
	bool shared;

	*reader = (struct mailbox_reader){ 0 };
	shared = share(reader);
	if (!shared)
		snprintf(reader->trouble, sizeof(reader->trouble),
			 "no memory can be shared with the program: %m; raise 'ulimit -f'");
	reader->mailbox = mmap(NULL, sizeof(*reader->mailbox), PROT_READ | PROT_WRITE,
			       shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS,
			       shared ? reader->fd : -1, 0);
	if (reader->mailbox == MAP_FAILED)
		return fail("out of memory");
	reader->mailbox->version = MAILBOX_VERSION;
	reader->mailbox->recorder = getpid();
	if (shared && wants_objects)
		add_tracker(reader);
	return 0;
}

static bool is_stuck(struct mailbox_reader *reader)
{
	reader->stuck_since_ns = reader->stuck_since_ns ?: now_ns();
	return now_ns() - reader->stuck_since_ns > STUCK_NS;
}

/* The program can write anywhere in the mailbox, so nothing from there is taken on trust. */
bool mailbox_next(struct mailbox_reader *reader, struct note *note, bool last)
{
	struct mailbox *mailbox = reader->mailbox;

	for (int skipped = 0; skipped < MAILBOX_NOTES && mailbox->taken < mailbox->begun;
	     skipped++) {
		struct place *place = &mailbox->places[mailbox->taken % MAILBOX_NOTES];

		if (place->written == mailbox->taken + 1) {
			*note = place->note;
			note->tag[TAG_MAX] = '\0';
			note->site %= MAILBOX_SITES;
			reader->stuck_since_ns = 0;
			return true;
		}
		if (!last && !is_stuck(reader))
			break;
		reader->stuck_since_ns = 0;
		mailbox->lost_notes++;
		mailbox->taken++;
	}
	return false;
}

void mailbox_done(struct mailbox_reader *reader, int answer)
{
	struct mailbox *mailbox = reader->mailbox;
	uint64_t ticket = mailbox->taken + 1;

	if (mailbox->places[mailbox->taken % MAILBOX_NOTES].note.kind >= NOTE_MAKE_WAY)
		mailbox->answers[ticket % MAILBOX_ANSWERS] = ticket << 16 | answer;
	mailbox->taken = ticket;
}

void mailbox_close(struct mailbox_reader *reader)
{
	reader->mailbox->closed = true;
	munmap(reader->mailbox, sizeof(*reader->mailbox));
	close(reader->fd);
	for (size_t i = 0; i < ARRAY_SIZE(reader->variables); i++)
		free(reader->variables[i]);
}

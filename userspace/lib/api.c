// SPDX-License-Identifier: MIT
/* What tieremu.h declares, and the same by the names and arguments that Fortran compilers use. */
#include <errno.h>
#include <string.h>

#include "lib/notes.h"

static __thread uint32_t depth;

/* Outside the phase, since the recorder may take this CPU for its reading. */
static void announce_edge(void)
{
	uint64_t after = tieremu_mailbox->wake_after_ns;

	if (tieremu_now() >= after &&
	    atomic_compare_exchange_strong(&tieremu_mailbox->wake_after_ns, &after, UINT64_MAX))
		tieremu_wake();
}

/* Out of line, so that a marker that is off sets up no frame. */
__attribute__((noinline)) static void start(const char *tag, size_t most)
{
	struct note note = { .kind = NOTE_START };
	size_t length = tag ? strnlen(tag, most) : 0;

	if (!tieremu_mailbox->wants_phases)
		return;
	/* Not in the middle of a UTF-8 character. */
	if (length > TAG_MAX)
		for (length = TAG_MAX; length && (tag[length] & 0xc0) == 0x80;)
			length--;
	if (length)
		memcpy(note.tag, tag, length);
	note.depth = depth++;
	announce_edge();
	tieremu_post(&note);
}

__attribute__((noinline)) static void stop(void)
{
	struct note note = { .kind = NOTE_STOP, .depth = depth };

	if (!tieremu_mailbox->wants_phases)
		return;
	depth -= depth > 0;
	tieremu_post(&note);
	announce_edge();
}

void tieremu_start(const char *tag)
{
	if (tieremu_mailbox)
		start(tag, TAG_MAX + 1);
}

void tieremu_stop(void)
{
	if (tieremu_mailbox)
		stop();
}

static int result_of(int error)
{
	if (!error)
		return 0;
	errno = error;
	return -1;
}

int tieremu_place(void *object, size_t bytes, enum tieremu_tier tier)
{
	return result_of(tieremu_bind(object, bytes, tier));
}

int tieremu_release(void)
{
	return result_of(tieremu_mailbox ? tieremu_ask(&(struct note){ .kind = NOTE_RELEASE })
					 : ENOTSUP);
}

/* Fortran pads a text with blanks, and passes its length last. */
void tieremu_start_(const char *tag, size_t length)
{
	if (!tieremu_mailbox)
		return;
	while (length && tag[length - 1] == ' ')
		length--;
	start(tag, length);
}

void tieremu_place_(void *object, const int64_t *bytes, const int *tier, int *error)
{
	*error = tieremu_bind(object, *bytes, *tier);
}

void tieremu_release_(void)
{
	tieremu_release();
}

#define ALIAS(name, of) extern typeof(of)(name) __attribute__((alias(#of)))
ALIAS(pf_start, tieremu_start);
ALIAS(pf_stop, tieremu_stop);
ALIAS(pf_start_, tieremu_start_);
ALIAS(pf_stop_, tieremu_stop);
ALIAS(tieremu_stop_, tieremu_stop);

// SPDX-License-Identifier: MIT
#include "lib/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define POLL_NS 200000

struct mailbox *tieremu_mailbox;
static pid_t process;
static __thread pid_t thread;

static void forked(void)
{
	process = getpid();
	thread = 0;
}

/* A launcher may pass the variable on to another machine, where the path is something else. */
static int open_mailbox(const char *value)
{
	const char *name = strchrnul(value, ':');
	char file[64] = "", target[128] = "";

	if (!*name || (size_t)(name - value) >= sizeof(file))
		return -1;
	memcpy(file, value, name - value);
	if (readlink(file, target, sizeof(target) - 1) < 0 || !strstr(target, name + 1))
		return -1;
	return open(file, O_RDWR | O_CLOEXEC);
}

/* Ahead of the program's own constructors, which may open a phase. */
__attribute__((constructor(101))) static void attach(void)
{
	const char *value = secure_getenv(MAILBOX_VARIABLE);
	int saved = errno, fd = value ? open_mailbox(value) : -1;
	struct mailbox *mailbox;

	if (fd >= 0) {
		/* Not mmap(), which the allocation tracker takes over. */
		mailbox = (void *)syscall(SYS_mmap, NULL, sizeof(*mailbox), PROT_READ | PROT_WRITE,
					  MAP_SHARED, fd, 0);
		close(fd);
		forked();
		if (mailbox != MAP_FAILED && mailbox->version == MAILBOX_VERSION &&
		    !pthread_atfork(NULL, NULL, forked))
			tieremu_mailbox = mailbox;
	}
	errno = saved;
}

uint64_t tieremu_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

void tieremu_wake(void)
{
	int saved = errno;

	kill(tieremu_mailbox->recorder, MAILBOX_SIGNAL);
	errno = saved;
}

/* Returns the note's number plus one, or 0 if there was no room. */
static uint64_t try_post(struct note *note)
{
	struct mailbox *mailbox = tieremu_mailbox;
	uint64_t number = mailbox->begun, waiting;
	struct place *place;

	note->ns = tieremu_now();
	note->pid = process;
	note->thread = thread = thread ?: gettid();
	do {
		waiting = number - mailbox->taken;
		if ((int64_t)waiting >= MAILBOX_NOTES)
			return 0;
	} while (!atomic_compare_exchange_weak(&mailbox->begun, &number, number + 1));

	place = &mailbox->places[number % MAILBOX_NOTES];
	place->note = *note;
	/* What the write cost, such as a page fault, is no part of the phase. */
	if (note->kind == NOTE_START)
		place->note.ns = tieremu_now();
	atomic_store_explicit(&place->written, number + 1, memory_order_release);
	if (waiting == MAILBOX_NOTES / 4)
		tieremu_wake();
	return number + 1;
}

void tieremu_post(struct note *note)
{
	if (!try_post(note))
		tieremu_mailbox->lost_notes++;
}

int tieremu_ask(struct note *note)
{
	struct mailbox *mailbox = tieremu_mailbox;
	int saved = errno, result = ESRCH;
	uint64_t ticket = 0;

	while (!mailbox->closed && !kill(mailbox->recorder, MAILBOX_SIGNAL)) {
		bool was_taken = ticket && mailbox->taken >= ticket;
		uint64_t answer = mailbox->answers[ticket % MAILBOX_ANSWERS];

		if (ticket && answer >> 16 == ticket) {
			result = answer & 0xffff;
			break;
		}
		/* A later answer has taken its place, so ask again. */
		if (!ticket || was_taken)
			ticket = try_post(note);
		nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
	}
	errno = saved;
	return result;
}

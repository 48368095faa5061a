// SPDX-License-Identifier: MIT
#include "preload/objects.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#define BUCKET_BITS 13
#define WAYS 4

/* The live large objects from malloc. One line of the cache tells free() if it has one. */
static struct bucket {
	_Alignas(64) _Atomic(void *) objects[WAYS];
	struct {
		uint64_t bytes : 63;
		uint64_t placed : 1;
	} about[WAYS];
} buckets[1 << BUCKET_BITS];

static bool tracking;
static __thread __attribute__((tls_model("initial-exec"))) bool busy;

static void forked(void)
{
	tieremu_post(&(struct note){ .kind = NOTE_LOADED, .address = getppid() });
}

__attribute__((constructor(102))) static void begin(void)
{
	int saved = errno;

	if (tieremu_mailbox && tieremu_mailbox->wants_objects) {
		pthread_atfork(NULL, NULL, forked);
		tieremu_post(&(struct note){ .kind = NOTE_LOADED });
		tracking = true;
	}
	errno = saved;
}

static struct bucket *bucket_of(const void *object)
{
	return &buckets[(uintptr_t)object * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

/* Returns whether a flag has placed it. */
static bool apply_rules(struct note *note)
{
	struct mailbox_site *site = &tieremu_mailbox->sites[note->site];
	int error;

	if (!site->verdict)
		tieremu_ask(&(struct note){ .kind = NOTE_SITE, .site = note->site });
	if (site->verdict <= 1 + TIEREMU_ANY)
		return false;
	error = tieremu_bind((void *)note->address, note->bytes, site->verdict - 1);
	if (error)
		tieremu_mailbox->placement_error = error;
	return !error;
}

static bool announce(void *object, size_t bytes, bool may_place)
{
	struct note note = { .kind = NOTE_ALLOCATED, .address = (uintptr_t)object, .bytes = bytes };
	int saved = errno, site, cancel;
	bool placed = false;

	/* malloc is no point at which a thread may be cancelled. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	busy = true;
	site = site_of_caller();
	if (site < 0) {
		tieremu_mailbox->untracked_objects++;
	} else {
		note.site = site;
		tieremu_post(&note);
		placed = may_place && tieremu_mailbox->has_rules && apply_rules(&note);
	}
	busy = false;
	pthread_setcancelstate(cancel, NULL);
	errno = saved;
	return placed;
}

void object_allocated(void *object, size_t bytes)
{
	struct bucket *bucket = bucket_of(object);

	if (!tracking || busy)
		return;
	for (int i = 0; i < WAYS; i++) {
		void *none = NULL;

		if (atomic_compare_exchange_strong(&bucket->objects[i], &none, object)) {
			bucket->about[i].bytes = bytes;
			bucket->about[i].placed = announce(object, bytes, true);
			return;
		}
	}
	tieremu_mailbox->untracked_objects++;
}

/* The allocator may hand the pages to another object, which must not inherit their tier. */
__attribute__((noinline)) static size_t forget(struct bucket *bucket, int way)
{
	void *object = bucket->objects[way];
	size_t bytes = bucket->about[way].bytes;

	if (bucket->about[way].placed)
		tieremu_bind(object, bytes, TIEREMU_ANY);
	bucket->objects[way] = NULL;
	tieremu_post(
		&(struct note){ .kind = NOTE_FREED, .address = (uintptr_t)object, .bytes = bytes });
	return bytes;
}

size_t object_freed(void *object)
{
	struct bucket *bucket = bucket_of(object);

	for (int i = 0; object && i < WAYS; i++)
		if (atomic_load_explicit(&bucket->objects[i], memory_order_relaxed) == object)
			return forget(bucket, i);
	return 0;
}

/* To its last page: a policy on part of a mapping splits it, and mremap() then fails. */
void object_mapped(void *object, size_t bytes, bool is_file)
{
	if (tracking && !busy)
		announce(object, roundup(bytes, 4096), !is_file);
}

void object_unmapped(void *object, size_t bytes)
{
	if (tracking)
		tieremu_post(&(struct note){
			.kind = NOTE_FREED, .address = (uintptr_t)object, .bytes = bytes });
}

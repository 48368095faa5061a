// SPDX-License-Identifier: MIT
#include "recorders/profile/sites.h"

#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "job/symbols.h"

#define LOOK_OBJECTS 64
#define LOOK_PAGES 32

/* The first object that ends after @address in @pid, or is of a later process. */
static size_t first_after(const struct sites *sites, int32_t pid, uint64_t address)
{
	size_t low = 0, high = sites->nr_objects;

	while (low < high) {
		const struct object *middle = &sites->objects[(low + high) / 2];

		if (middle->pid < pid || (middle->pid == pid && middle->end <= address))
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return low;
}

static bool overlaps(const struct sites *sites, size_t i, int32_t pid, uint64_t end)
{
	return i < sites->nr_objects && sites->objects[i].pid == pid &&
	       sites->objects[i].start < end;
}

int sites_find(const struct sites *sites, int32_t pid, uint64_t address)
{
	size_t i = first_after(sites, pid, address);

	return overlaps(sites, i, pid, address + 1) ? (int)sites->objects[i].site : -1;
}

static void end_object(struct sites *sites, size_t i, uint64_t ns)
{
	struct object *object = &sites->objects[i];
	struct site *site = &sites->at[object->site];

	if (object->born_ns) {
		site->live_bytes -= object->end - object->start;
		site->last_ns = MAX(site->last_ns, ns);
		site->lifetimes_ns += ns - MIN(ns, object->born_ns);
	}
	memmove(object, object + 1, (--sites->nr_objects - i) * sizeof(*object));
}

/* Of an object that is cut, the larger remnant lives on. */
static void free_range(struct sites *sites, int32_t pid, uint64_t start, uint64_t end, uint64_t ns)
{
	for (size_t i = first_after(sites, pid, start); overlaps(sites, i, pid, end);) {
		struct object *object = &sites->objects[i];
		uint64_t before = start - MIN(start, object->start);
		uint64_t after = object->end - MIN(end, object->end);

		if (MAX(before, after) < LARGE_BYTES) {
			end_object(sites, i, ns);
			continue;
		}
		if (object->born_ns)
			sites->at[object->site].live_bytes -=
				object->end - object->start - MAX(before, after);
		if (before > after)
			object->end = start;
		else
			object->start = end;
		i++;
	}
}

static bool insert(struct sites *sites, struct object object)
{
	size_t i = first_after(sites, object.pid, object.start);

	if (sites->nr_objects == MAX_OBJECTS) {
		sites->dropped++;
		return false;
	}
	memmove(&sites->objects[i + 1], &sites->objects[i],
		(sites->nr_objects++ - i) * sizeof(object));
	sites->objects[i] = object;
	return true;
}

static void add_object(struct sites *sites, const struct note *note)
{
	struct site *site = &sites->at[note->site];

	if (!insert(sites, (struct object){ note->pid, note->site, note->address,
					    note->address + note->bytes, note->ns ?: 1 }))
		return;
	site->first_ns = site->allocations++ ? site->first_ns : note->ns;
	site->largest_bytes = MAX(site->largest_bytes, note->bytes);
	site->live_bytes += note->bytes;
	site->peak_bytes = MAX(site->peak_bytes, site->live_bytes);
}

static void inherit(struct sites *sites, int32_t parent, int32_t child)
{
	for (size_t i = first_after(sites, parent, 0); overlaps(sites, i, parent, UINT64_MAX);) {
		struct object copy = sites->objects[i];

		copy.pid = child;
		copy.born_ns = 0;
		insert(sites, copy);
		i = first_after(sites, parent, copy.end);
	}
}

void sites_note(struct sites *sites, const struct note *note)
{
	uint64_t end = note->address + note->bytes;

	if (note->kind == NOTE_LOADED) {
		sites->tracker_loaded = true;
		free_range(sites, note->pid, 0, UINT64_MAX, note->ns);
		if (note->address && (int32_t)note->address != note->pid)
			inherit(sites, note->address, note->pid);
	} else if ((note->kind == NOTE_ALLOCATED || note->kind == NOTE_FREED) &&
		   end > note->address) {
		free_range(sites, note->pid, note->address, end, note->ns);
		if (note->kind == NOTE_ALLOCATED)
			add_object(sites, note);
	}
}

static void look_at(struct site *site, const struct object *object, const struct tiers *tiers,
		    double weight)
{
	uint64_t step = (object->end - object->start) / LOOK_PAGES;
	uint64_t first = object->start + (uint64_t)(drand48() * step);
	void *pages[LOOK_PAGES];
	int nodes[LOOK_PAGES], found = 0;

	for (int i = 0; i < LOOK_PAGES; i++)
		pages[i] = (void *)((first + i * step) >> PAGE_SHIFT << PAGE_SHIFT);
	if (move_pages(object->pid, LOOK_PAGES, pages, NULL, nodes, 0))
		return;
	for (int i = 0; i < LOOK_PAGES; i++) {
		site->seen_bytes += weight * step;
		if (nodes[i] >= 0 && idset_has(&tiers->remote_nodes, nodes[i]))
			site->remote_bytes += weight * step;
		else if (nodes[i] >= 0)
			site->local_bytes += weight * step;
		found += nodes[i] >= 0;
	}
	site->touched_share = MAX(site->touched_share, (double)found / LOOK_PAGES);
}

void sites_look(struct sites *sites, const struct tiers *tiers, double weight)
{
	for (size_t i = 0; i < MIN(sites->nr_objects, LOOK_OBJECTS); i++) {
		const struct object *object =
			&sites->objects[sites->next_look++ % sites->nr_objects];

		if (object->born_ns)
			look_at(&sites->at[object->site], object, tiers, weight);
	}
}

void sites_end(struct sites *sites, const struct tree *tree, uint64_t ns)
{
	int32_t living = 0;

	for (size_t i = sites->nr_objects; i--;) {
		int32_t pid = sites->objects[i].pid;

		if (tree && (pid == living || tree_has(tree, pid)))
			living = pid;
		else
			end_object(sites, i, ns);
	}
}

int sites_resolve(struct sites *sites, const struct mailbox *mailbox)
{
	json_object *stacks[MAILBOX_SITES];
	uint32_t used[MAILBOX_SITES];
	size_t count = 0;
	int result;

	for (uint32_t i = 0; i < MAILBOX_SITES; i++)
		if (sites->at[i].allocations)
			used[count++] = i;
	result = symbols_resolve(mailbox, used, count, stacks);
	for (size_t i = 0; i < count; i++)
		sites->at[used[i]].stack = stacks[i];
	return result;
}

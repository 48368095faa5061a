// SPDX-License-Identifier: MIT
/* Named regions. Each server keeps the name, with its own place in the region's layout. */
#include <string.h>
#include <sys/mman.h>

#include "rmap/client/pager/pager.h"
#include "rmap/client/pager/residence.h"
#include "rmap/client/regions/lifetime.h"
#include "rmap/client/regions/process.h"
#include "rmap/wire/refuse.h"

static int ask_by_name(int server, struct message *message, const struct wire_text *name)
{
	message_set_text(message, name->s, strlen(name->s));
	return server_ask(&process.servers.each[server], message);
}

static void set_read_only(struct region *region, bool read_only)
{
	pager_lock();
	mprotect(region->base, region->bytes, PROT_READ | (read_only ? 0 : PROT_WRITE));
	region->read_only = read_only;
	if (read_only)
		residence_flush(region);
	pager_unlock();
}

static int share_part(struct region *region, int index, uint64_t id, const struct wire_text *name)
{
	struct part *part = &region->parts[index];
	struct message message = { .kind = ASK_SHARE,
				   .shape = { id, region->asked_bytes, region->bytes,
					      chunk_bytes_of(region), region->layout.phase,
					      region->layout.count, index, part->weight } };

	if (part->handle == NO_HANDLE && part_create(part))
		return -1;
	message.handle = part->handle;
	return ask_by_name(part->server, &message, name);
}

int region_share(struct region *region, const struct wire_text *name)
{
	uint64_t id = random_word();
	int shared = 0, error;
	struct line cause;

	if (region->read_only || region->plain || region->mapped_end)
		return refuse(EINVAL,
			      "only a region from rmap_alloc() can be shared, and only once");
	if (region->pinned_bytes)
		return refuse(EBUSY, "a part of the region is pinned; unpin it first");
	set_read_only(region, true);
	while (shared < region->layout.count && !share_part(region, shared, id, name))
		shared++;
	if (shared == region->layout.count)
		return 0;
	error = errno;
	cause = printable(last_error());
	while (shared--)
		ask_by_name(region->parts[shared].server, &(struct message){ .kind = ASK_UNLINK },
			    name);
	set_read_only(region, false);
	return refuse(error, "%s", cause.s);
}

static bool is_sound(const struct shape *shape)
{
	return shape->asked_bytes && shape->asked_bytes <= shape->bytes &&
	       shape->bytes <= 2 * REGION_MAX_BYTES && shape->phase < PHASE_MAX &&
	       shape->parts <= SERVERS_MAX && shape->part < shape->parts && shape->weight &&
	       shape->weight <= WEIGHT_MAX && shape->chunk_bytes >= PAGE_BYTES &&
	       shape->bytes % shape->chunk_bytes == 0;
}

/* Takes the handle in @answer into *@region, which the first part makes. */
static int add_part(struct region **region, uint64_t *id, int server, const struct message *answer)
{
	const struct shape *shape = &answer->shape;

	if (!is_sound(shape))
		return refuse(EPROTO, "the shared region's description is damaged; share it again");
	if (!*region) {
		if (residence_allow_chunk(shape->chunk_bytes))
			return -1;
		*region = region_new(shape->bytes, shape->chunk_bytes, shape->parts);
		if (!*region)
			return -1;
		(*region)->asked_bytes = shape->asked_bytes;
		(*region)->layout.phase = shape->phase;
		*id = shape->id;
	}
	if (shape->id != *id || shape->part >= (uint64_t)(*region)->layout.count ||
	    (*region)->parts[shape->part].handle != NO_HANDLE)
		return refuse(EEXIST, "two regions have that name on these servers; unlink it");
	(*region)->parts[shape->part] =
		(struct part){ server, answer->handle, shape->weight, 0, 0 };
	return 0;
}

static int gather_parts(struct region **region, const struct wire_text *name)
{
	int found = 0, error;
	uint64_t id = 0;

	for (int server = 0; server < process.servers.count; server++) {
		struct message message = { .kind = ASK_OPEN };

		if (ask_by_name(server, &message, name)) {
			if (errno != ENOENT)
				return -1;
		} else if (add_part(region, &id, server, &message)) {
			error = errno;
			server_ask(&process.servers.each[server],
				   &(struct message){ .kind = ASK_FREE, .handle = message.handle });
			errno = error;
			return -1;
		} else {
			found++;
		}
	}
	if (*region && found < (*region)->layout.count)
		return refuse(
			ENOENT,
			"'%s' lies on %d servers, and %d of this process's have it; wait for rmap_share(), and list the same servers",
			name->s, (*region)->layout.count, found);
	return *region ? 0 : -1;
}

struct region *region_open(const struct wire_text *name)
{
	struct region *region = NULL;

	if (process_start(NULL))
		return NULL;
	if (!gather_parts(&region, name)) {
		region->read_only = region->opened = true;
		layout_plan(&region->layout, region->bytes, chunk_bytes_of(region));
		if (!region_install(region, 0))
			return region;
	}
	if (region)
		region_abandon(region);
	return NULL;
}

int region_unlink(const struct wire_text *name)
{
	bool found = false;

	if (process_start(NULL))
		return -1;
	for (int server = 0; server < process.servers.count; server++) {
		if (!ask_by_name(server, &(struct message){ .kind = ASK_UNLINK }, name))
			found = true;
		else if (errno != ENOENT)
			return -1;
	}
	return found ? 0 : -1;
}

// SPDX-License-Identifier: MIT
/*
 * Under a cap, an object that changes its tier makes as much other memory change the other way. A
 * profile cannot tell which, so it assumes the worst: the hottest goes out, or the coldest comes
 * in.
 */
#include "recorders/profile/advice.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "job/frames.h"

/* The largest. The rest count as other memory. */
#define MAX_OBJECTS 64
/* Fewer of the remote accesses are not worth a flag. */
#define WORTH_SAVING 0.05
/* Heat is an estimate, so a move must gain so many times what it loses. */
#define MARGIN 2
/* A local object must leave the cap some room. */
#define MOST_OF_CAP 0.95

enum tier {
	LOCAL,
	REMOTE
};

/* An object, or all other memory. Its accesses are taken to be even over its life. */
struct part {
	double first_s;
	double last_s;
	double bytes[2];
	double accesses[2];
};

struct layout {
	size_t count;
	struct part parts[MAX_OBJECTS + 1];
};

struct piece {
	double bytes;
	double accesses;
};

static bool lives_at(const struct part *part, double time_s)
{
	return part->first_s <= time_s && time_s < part->last_s;
}

static struct part part_of(json_object *object, double all_accesses)
{
	double accesses = json_get_amount(object, "access_share") * all_accesses;
	double remote = json_get_amount(object, "remote_accesses");

	return (struct part){
		.first_s = json_get_amount(object, "first_s"),
		.last_s = json_get_amount(object, "last_s"),
		.bytes = { json_get_amount(object, "local_bytes"),
			   json_get_amount(object, "remote_bytes") },
		.accesses = { fmax(accesses - remote, 0), remote },
	};
}

static double bytes_at(const struct layout *layout, enum tier tier, double time_s)
{
	double bytes = 0;

	for (size_t i = 0; i < layout->count; i++)
		bytes += lives_at(&layout->parts[i], time_s) ? layout->parts[i].bytes[tier] : 0;
	return bytes;
}

static void lay_out(json_object *result, struct layout *layout)
{
	json_object *objects = json_get(result, "objects"), *heat = json_get(result, "heat");
	double all = json_get_amount(heat, "accesses"),
	       remote = json_get_amount(heat, "remote_accesses");
	const double peaks[] = { json_get_amount(result, "peak_local_bytes"),
				 json_get_amount(result, "peak_remote_bytes") };
	struct part other = { .last_s = json_get_amount(result, "wall_s"),
			      .bytes = { peaks[LOCAL], peaks[REMOTE] },
			      .accesses = { all - remote, remote } };

	layout->count = MIN(json_length(objects), MAX_OBJECTS);
	for (size_t i = 0; i < layout->count; i++)
		layout->parts[i] = part_of(json_object_array_get_idx(objects, i), all);
	for (enum tier tier = LOCAL; tier <= REMOTE; tier++) {
		for (size_t i = 0; i < layout->count; i++) {
			const struct part *part = &layout->parts[i];

			other.accesses[tier] = fmax(other.accesses[tier] - part->accesses[tier], 0);
			other.bytes[tier] =
				fmin(other.bytes[tier],
				     peaks[tier] - bytes_at(layout, tier, part->first_s));
			other.last_s = fmax(other.last_s, part->last_s);
		}
		other.bytes[tier] = fmax(other.bytes[tier], 1);
	}
	layout->parts[layout->count++] = other;
}

static int coldest_first(const void *a, const void *b)
{
	const struct piece *x = a, *y = b;
	double difference = x->accesses * y->bytes - y->accesses * x->bytes;

	return (difference > 0) - (difference < 0);
}

/*
 * The accesses, from @from_s to @to_s, to the @bytes of @tier that make way for @mover or follow
 * it. What has made way stays out, so in the mover's last stretch the others' whole lives count.
 */
static double accesses_in_stretch(const struct layout *layout, const struct part *mover,
				  enum tier tier, double bytes, double from_s, double to_s)
{
	struct piece pieces[MAX_OBJECTS + 1];
	double accesses = 0;
	size_t count = 0;

	for (const struct part *part = layout->parts; part < layout->parts + layout->count;
	     part++) {
		double until_s = tier == LOCAL && to_s >= mover->last_s ? part->last_s : to_s;

		if (part != mover && lives_at(part, from_s) && part->bytes[tier] > 0)
			pieces[count++] =
				(struct piece){ part->bytes[tier],
						part->accesses[tier] * (until_s - from_s) /
							(part->last_s - part->first_s) };
	}
	qsort(pieces, count, sizeof(*pieces), coldest_first);
	for (size_t i = 0; i < count && bytes > 0; i++) {
		const struct piece *piece = &pieces[tier == LOCAL ? count - 1 - i : i];

		accesses += piece->accesses * fmin(bytes / piece->bytes, 1);
		bytes -= piece->bytes;
	}
	return accesses;
}

/* The same over the mover's life, in stretches in which no object comes or goes. */
static double accesses_of_others(const struct layout *layout, const struct part *mover,
				 enum tier tier, double bytes)
{
	double accesses = 0, from_s = mover->first_s;

	while (from_s < mover->last_s) {
		double to_s = mover->last_s;

		for (const struct part *at = layout->parts; at < layout->parts + layout->count;
		     at++) {
			to_s = at->first_s > from_s ? fmin(to_s, at->first_s) : to_s;
			to_s = at->last_s > from_s ? fmin(to_s, at->last_s) : to_s;
		}
		accesses += accesses_in_stretch(layout, mover, tier, bytes, from_s, to_s);
		from_s = to_s;
	}
	return accesses;
}

/* The remote accesses that a move to @tier surely saves. A local object is made resident whole. */
static double saving(const struct layout *layout, const struct part *mover, json_object *object,
		     enum tier tier)
{
	double size = json_get_amount(object, "peak_bytes");
	double gain = tier == LOCAL
			      ? mover->accesses[REMOTE]
			      : accesses_of_others(layout, mover, REMOTE, mover->bytes[LOCAL]);
	double loss = tier == LOCAL
			      ? accesses_of_others(layout, mover, LOCAL, size - mover->bytes[LOCAL])
			      : mover->accesses[LOCAL];

	return gain > MARGIN * loss ? gain - loss : 0;
}

static bool fits_locally(json_object *result, json_object *object)
{
	double cap = json_get_amount(json_get(result, "settings"), "local_bytes")
			     ?: json_get_amount(result, "peak_local_bytes");

	return json_get_amount(object, "peak_bytes") <= MOST_OF_CAP * cap;
}

/* Returns why there is no advice for it, or NULL. */
static const char *judge(json_object *result, const struct layout *layout, size_t index)
{
	json_object *objects = json_get(result, "objects"), *entry;
	json_object *object = json_object_array_get_idx(objects, index);
	const struct part *mover = &layout->parts[index];
	double all = json_get_amount(json_get(result, "heat"), "remote_accesses");
	double inward = fits_locally(result, object) ? saving(layout, mover, object, LOCAL) : 0;
	double outward = mover->bytes[LOCAL] > mover->bytes[REMOTE]
				 ? saving(layout, mover, object, REMOTE)
				 : 0;
	double saved = fmax(inward, outward);
	struct path name;

	if (!(saved > WORTH_SAVING * all))
		return fits_locally(result, object)
			       ? "as a local object it might push out memory that is as hot"
			       : "it is too large for the cap";
	name = stack_unique_name(json_get(object, "stack"), objects);
	if (!name.s[0])
		return "no SITE picks it alone";
	entry = json_append_object(json_get(result, "advice"));
	json_put_text(entry, "kind", inward > outward ? "hot and remote" : "cold and local");
	json_copy(entry, object, "site");
	json_copy(entry, object, "function");
	json_copy(entry, object, "peak_bytes");
	json_put_text(entry, "place",
		      path("%s:%s", inward > outward ? "local" : "remote", name.s).s);
	json_copy(entry, object, "access_share");
	json_put_text(entry, "phase",
		      inward > outward && json_get(object, "phase") ? json_get_text(object, "phase")
								    : NULL);
	json_put_double(entry, "saved_share", saved / all);
	return NULL;
}

static int most_saved_first(const void *a, const void *b)
{
	double x = json_get_double(*(json_object *const *)a, "saved_share");
	double y = json_get_double(*(json_object *const *)b, "saved_share");

	return (x < y) - (x > y);
}

/* Whatever has the most remote accesses is named, even if no flag helps. */
void advise(json_object *result)
{
	json_object *objects = json_get(result, "objects"), *heat = json_get(result, "heat");
	json_object *settings = json_get(result, "settings");
	double all = json_get_amount(heat, "remote_accesses");
	const char *obstacle = "--place moves only objects";
	struct layout layout;
	size_t most;

	if (!json_length(objects) || !(all > WORTH_SAVING / 5 * json_get_amount(heat, "accesses")))
		return;
	/* Pages then do not lie by first touch. */
	if (json_get(settings, "interleave") || json_get(result, "promoted_bytes"))
		return;
	lay_out(result, &layout);
	most = layout.count - 1;
	for (size_t i = 0; i + 1 < layout.count; i++) {
		const char *why_not = judge(result, &layout, i);

		if (layout.parts[i].accesses[REMOTE] > layout.parts[most].accesses[REMOTE]) {
			most = i;
			obstacle = why_not;
		}
	}
	json_object_array_sort(json_get(result, "advice"), most_saved_first);
	if (obstacle)
		json_put_text(result, "advice_note",
			      path("%s has the most remote accesses, %.0f%% of them, but %s",
				   most + 1 < layout.count
					   ? json_get_text(json_object_array_get_idx(objects, most),
							   "site")
					   : "memory outside the large objects",
				   100 * layout.parts[most].accesses[REMOTE] / all, obstacle)
				      .s);
}

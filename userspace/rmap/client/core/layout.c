// SPDX-License-Identifier: MIT
#include "rmap/client/core/layout.h"

#include <sys/param.h>

/*
 * Of the first @turns, the first part takes its share, rounded down. The second takes its share of
 * those that are left, and so on. A turn is a part's if it raises that count.
 */
static uint64_t share(uint64_t turns, uint64_t weight, uint64_t weight_left)
{
	return weight >= weight_left ? turns : (unsigned __int128)turns * weight / weight_left;
}

const struct part *layout_locate(const struct striping *layout, uint64_t *offset)
{
	uint64_t turn = layout->phase + *offset / layout->stripe_bytes, left = layout->total_weight;

	for (const struct part *part = layout->parts;; left -= part++->weight) {
		uint64_t taken = share(turn, part->weight, left);

		if (share(turn + 1, part->weight, left) > taken) {
			*offset = (taken - part->stripes_before) * layout->stripe_bytes +
				  *offset % layout->stripe_bytes;
			return part;
		}
		turn -= taken;
	}
}

void layout_plan(struct striping *layout, uint64_t bytes, uint64_t chunk_bytes)
{
	uint64_t stripe = MAX(chunk_bytes, PIECE_BYTES), left = 0, last = bytes - 1;
	uint64_t first = layout->phase, end = first + howmany(bytes, stripe);
	struct part *parts = layout->parts;

	for (int i = 0; i < layout->count; i++)
		left += parts[i].weight;
	layout->stripe_bytes = stripe;
	layout->total_weight = left;
	for (int i = 0; i < layout->count; left -= parts[i++].weight) {
		uint64_t taken = share(end, parts[i].weight, left);

		parts[i].stripes_before = share(first, parts[i].weight, left);
		parts[i].bytes = (taken - parts[i].stripes_before) * stripe;
		first -= parts[i].stripes_before;
		end -= taken;
	}
	/* The last stripe may be short. */
	parts += layout_locate(layout, &last) - parts;
	parts->bytes = last + 1;
}

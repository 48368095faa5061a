// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "check.h"
#include "base/units.h"
#include "rmap/client/core/layout.h"
#include "rmap/client/core/queue.h"

#define PARTS_MAX 5

/* Each page has a place of its own within its part, and no part is larger than its pages. */
static void check_layout(struct striping *layout, uint64_t bytes, uint64_t chunk_bytes)
{
	uint64_t next[PARTS_MAX] = { 0 };

	layout_plan(layout, bytes, chunk_bytes);
	for (uint64_t at = 0; at < bytes; at += PAGE_BYTES) {
		uint64_t offset = at;
		size_t part = layout_locate(layout, &offset) - layout->parts;

		CHECK(offset == next[part]);
		next[part] += PAGE_BYTES;
	}
	for (int i = 0; i < layout->count; i++)
		CHECK(layout->parts[i].bytes == next[i]);
}

static void any_weights_give_each_page_one_place(void)
{
	srandom(1);
	for (int round = 0; round < 500; round++) {
		struct part parts[PARTS_MAX] = { 0 };
		struct striping layout = { .phase = random() % PHASE_MAX,
					   .count = 1 + random() % PARTS_MAX,
					   .parts = parts };
		uint64_t chunk_bytes = PAGE_BYTES << random() % 7;

		for (int i = 0; i < layout.count; i++)
			parts[i].weight = 1 + random() % (round % 2 ? 4 : WEIGHT_MAX);
		check_layout(&layout, (1 + random() % 200) * chunk_bytes, chunk_bytes);
	}
}

static void the_largest_region_is_shared_by_weight(void)
{
	struct part parts[] = { { .weight = WEIGHT_MAX },
				{ .weight = WEIGHT_MAX / 4 * 3 },
				{ .weight = WEIGHT_MAX / 4 } };
	struct striping layout = { .count = 3, .parts = parts };

	layout_plan(&layout, 64 * TIB, PAGE_BYTES);
	CHECK(parts[0].bytes == 32 * TIB && parts[1].bytes == 24 * TIB &&
	      parts[2].bytes == 8 * TIB);
}

static void a_queue_keeps_its_order_across_blocks(void)
{
	static char places[3000];
	struct queue queue = { 0 };
	size_t popped = 0;

	for (size_t i = 0; i < sizeof(places); i++) {
		queue_push(&queue, places + i);
		if (i % 3 == 0)
			CHECK(queue_pop(&queue) == places + popped++);
	}
	while (queue_peek(&queue))
		CHECK(queue_pop(&queue) == places + popped++);
	CHECK(popped == sizeof(places) && !queue_pop(&queue));
}

int main(void)
{
	RUN(any_weights_give_each_page_one_place);
	RUN(the_largest_region_is_shared_by_weight);
	RUN(a_queue_keeps_its_order_across_blocks);
	return finish();
}

// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "check.h"
#include "base/units.h"
#include "recorders/profile/tree.h"

static struct tree tree;

/* Whether a process that holds @bytes is walked, though the last walk has put off the next. */
static bool is_walked_early(uint64_t bytes)
{
	static const struct tiers tiers;

	tree.at[0].bytes = bytes;
	tree.walk_after_ns = UINT64_MAX;
	tree_walk(&tree, &tiers);
	return tree.walk_after_ns != UINT64_MAX;
}

static void a_slow_walk_does_not_stand_for_twice_the_footprint(void)
{
	tree_add(&tree, getpid());
	CHECK(is_walked_early(MIB));
	CHECK(!is_walked_early(2 * MIB));
	CHECK(is_walked_early(20 * MIB));
	/* One that comes and goes is walked no more often for that. */
	CHECK(!is_walked_early(MIB));
	CHECK(!is_walked_early(20 * MIB));
}

int main(void)
{
	RUN(a_slow_walk_does_not_stand_for_twice_the_footprint);
	return finish();
}

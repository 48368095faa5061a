// SPDX-License-Identifier: MIT
/* What is local, and what is moved. The budget is 4 MiB, and chunks are 4 KiB. */
#include "cases.h"

#define BUDGET (4 * MIB)
#define LARGE (4 * BUDGET)

static char *filled_region(size_t bytes)
{
	char *region = rmap_alloc(bytes);

	MUST(region);
	fill(region, bytes, 1);
	return region;
}

static void flush(void)
{
	char *other = rmap_alloc(LARGE);

	MUST(other && is_zeros(other, LARGE) && !rmap_free(other));
}

static void unwritten(void)
{
	char *region = rmap_alloc(LARGE);

	MUST(region && is_zeros(region, LARGE) && is_zeros(region, LARGE));
	MUST(!counters().fetches && !counters().stored_bytes && resident(region, LARGE) <= BUDGET);
	region[5 * PAGE] = 1;
	flush();
	MUST(region[5 * PAGE] == 1 && is_zeros(region + 6 * PAGE, LARGE - 6 * PAGE));
	MUST(counters().fetched_bytes == PAGE && counters().stored_bytes == PAGE);
}

static void clean(void)
{
	char *region = filled_region(LARGE);

	flush();
	MUST(!resident(region, LARGE));
	MUST(is_filled(region, LARGE, 1) && is_filled(region, LARGE, 1));
	MUST(counters().stored_bytes == LARGE && counters().fetched_bytes >= 2 * LARGE - BUDGET);
}

static void fits(void)
{
	char *region = filled_region(BUDGET);

	MUST(is_filled(region, BUDGET, 1) && resident(region, BUDGET) == BUDGET);
	MUST(!counters().evicted_bytes);
}

/* A small region in constant use keeps its place against a scan of a large one. */
static void recency(void)
{
	char *hot = filled_region(MIB), *cold = filled_region(16 * BUDGET);
	size_t missing = 0;

	for (size_t at = 0; at < 16 * BUDGET; at += MIB) {
		missing += MIB - resident(hot, MIB);
		MUST(is_filled(hot, MIB, 1) && !is_zeros(cold + at, MIB));
		for (size_t page = 0; page < MIB; page += PAGE)
			(void)*(volatile char *)(cold + at + page);
	}
	/* First in, first out would lose it in every fourth round, or 16 MiB. */
	MUST(missing <= 3 * MIB);
	MUST(resident(hot, MIB) + resident(cold, 16 * BUDGET) <= BUDGET);
}

static uint64_t fetches_of_pass(const volatile char *region, ssize_t step)
{
	uint64_t before = counters().fetches;

	for (size_t i = 0; i < LARGE / PAGE; i++)
		(void)region[i * step % (LARGE / PAGE) * PAGE];
	return counters().fetches - before;
}

static void ahead(void)
{
	char *region = filled_region(LARGE);
	uint64_t before;

	flush();
	MUST(fetches_of_pass(region, 1) < LARGE / PAGE / 8);
	flush();
	MUST(fetches_of_pass(region, -1) < LARGE / PAGE / 8);
	flush();
	before = counters().prefetched_bytes;
	fetches_of_pass(region, 1237);
	MUST(counters().prefetched_bytes - before < LARGE / 20);
	MUST(!rmap_advise(region, RMAP_RANDOM));
	flush();
	before = counters().prefetched_bytes;
	MUST(fetches_of_pass(region, 1) >= (LARGE - BUDGET) / PAGE);
	MUST(counters().prefetched_bytes == before);
}

static void prefetch(void)
{
	char *region = filled_region(LARGE);

	flush();
	MUST(!rmap_prefetch(region + MIB, MIB));
	for (int wait = 0; resident(region + MIB, MIB) < MIB; wait++) {
		MUST(wait < 3000);
		sleep_ns(10 * NS_PER_MS);
	}
	MUST(resident(region, LARGE) == MIB && !counters().major_faults);
}

static void pin(void)
{
	char *region = filled_region(LARGE);

	MUST(!rmap_pin(region, MIB, RMAP_READ) && !rmap_pin(region, MIB, RMAP_WRITE));
	FAILS(rmap_pin(region + MIB, BUDGET - MIB, RMAP_READ), ENOMEM);
	MUST(!rmap_unpin(region, MIB));
	flush();
	MUST(resident(region, LARGE) == MIB && counters().pinned_bytes == MIB);
	MUST(!rmap_unpin(region, MIB));
	FAILS(rmap_unpin(region, MIB), EINVAL);
	flush();
	MUST(!resident(region, LARGE) && is_filled(region, LARGE, 1));
}

static void terabyte(void)
{
	uint64_t before;
	char *region;

	MUST(!rmap_init(NULL));
	before = status_bytes("VmRSS:");
	region = rmap_alloc(TIB);
	MUST(region && status_bytes("VmRSS:") - before < MIB);
	for (size_t at = 0; at < TIB; at += GIB / 2)
		fill(region + at, PAGE, at);
	for (size_t at = 0; at < TIB; at += GIB / 2)
		MUST(is_filled(region + at, PAGE, at));
	MUST(counters().fetches && !region[TIB - 1] && !rmap_free(region));
}

/* With a budget that holds it all, where the cache's own tables are largest. */
static void metadata(void)
{
	size_t bytes = 256 * MIB;
	uint64_t before;
	char *region;

	MUST(!rmap_init(&(struct rmap_config){ .local_bytes = bytes }));
	before = status_bytes("RssAnon:");
	region = filled_region(bytes);
	MUST(resident(region, bytes) == bytes);
	printf("{\"counted\": %.1f, \"resident\": %.1f}\n",
	       (double)counters().metadata_bytes * PAGE / bytes,
	       ((double)status_bytes("RssAnon:") - before - bytes) * PAGE / bytes);
}

MAIN(CASE(unwritten), CASE(clean), CASE(fits), CASE(recency), CASE(ahead), CASE(prefetch),
     CASE(pin), CASE(terabyte), CASE(metadata))

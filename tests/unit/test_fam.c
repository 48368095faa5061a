// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
#include "fam/design.h"
#include "fam/placement.h"
#include "fam/scramble.h"

#define NODES 3
#define PAGES 96
#define REGIONS 3
#define NODE_PAGES 40

/* A pool of a few pages in each of three regions, which the tests change as its manager would. */
static struct {
	uint32_t metadata[PAGES];
	bool members[REGIONS][NODES];
	uint64_t tables[NODES][NODE_PAGES];
} pool;

static uint64_t page_at(uint64_t index)
{
	return index / (PAGES / REGIONS) << REGION_SHIFT | index % (PAGES / REGIONS);
}

static uint64_t index_of(uint64_t page)
{
	uint64_t region = page >> REGION_SHIFT, within = page - (region << REGION_SHIFT);

	return region < REGIONS && within < PAGES / REGIONS ? region * (PAGES / REGIONS) + within
							    : PAGES;
}

static uint64_t translate(const struct broker *broker, uint32_t node, uint64_t page)
{
	(void)broker;
	return page < NODE_PAGES ? pool.tables[node][page] : NO_PAGE;
}

static uint32_t metadata(const struct broker *broker, uint64_t page)
{
	(void)broker;
	return index_of(page) < PAGES ? pool.metadata[index_of(page)] : RIGHTS_NONE;
}

static bool is_member(const struct broker *broker, uint64_t region, uint32_t node)
{
	(void)broker;
	return pool.members[region][node];
}

static const struct broker broker = { translate, metadata, is_member };
static struct fam_settings settings = { .stu_entries = 8,
					.stu_ways = 8,
					.stu_walk_entries = 4,
					.metadata_bits = 16,
					.translation_cache_bytes = 1024 };
static uint64_t draws;

static uint64_t below(uint64_t limit)
{
	return scrambled(draws++, 7) % limit;
}

/* The rule, written apart from the STU's. */
static bool may(uint32_t node, uint64_t page, bool is_write)
{
	uint32_t word = metadata(&broker, page), owner = word / 4;
	bool is_shared = owner + 1 == UINT32_C(1) << (settings.metadata_bits - 2);

	return word % 4 > is_write &&
	       (is_shared ? pool.members[page >> REGION_SHIFT][node] : owner == node);
}

/* The manager tells each STU. The nodes' own caches keep what they had. */
static void change_a_page(struct design *designs)
{
	uint64_t index = below(PAGES), region = page_at(index) >> REGION_SHIFT;
	uint32_t owner = below(4) ? below(NODES) : shared_owner(settings.metadata_bits);
	bool changes_members = !below(8);

	pool.metadata[index] = owner << 2 | below(4);
	pool.members[region][below(NODES)] ^= changes_members;
	for (int node = 0; node < NODES; node++)
		for (uint64_t i = 0; i < PAGES; i++)
			if (i == index || (changes_members && page_at(i) >> REGION_SHIFT == region))
				stu_forget(&designs[node].stu, page_at(i));
}

struct outcome {
	int forged, stale, fair;
};

/* Counts the accesses that reached a page that they should not have, and those that might. */
static struct outcome attack(enum design_kind kind, uint64_t seed)
{
	struct design designs[NODES];
	struct outcome outcome = { 0 };

	draws = seed << 32;
	memset(&pool, 0, sizeof(pool));
	for (int node = 0; node < NODES; node++) {
		design_init(&designs[node], kind, &settings, &broker, node);
		for (int page = 0; page < NODE_PAGES; page++)
			pool.tables[node][page] = page_at(below(PAGES));
	}
	for (int step = 0; step < 20000; step++) {
		uint32_t node = below(NODES), page = below(NODE_PAGES), act = below(8);
		struct design *design = &designs[node];
		bool is_write = below(2);
		uint64_t reached;

		if (act == 0) {
			change_a_page(designs);
			continue;
		}
		if (act == 1) {
			lookaside_drop(&design->translations, page);
			lookaside_add(&design->translations, page, page_at(below(PAGES)));
		}
		if (act == 2)
			reached = stu_pass(&design->stu, (struct packet){ page_at(below(PAGES)),
									  true, is_write });
		else
			reached = design_transfer(design, page,
						  is_write ? TRANSFER_WRITE_BACK : TRANSFER_DATA);
		if (reached != NO_PAGE && may(node, reached, is_write))
			outcome.fair++;
		else if (reached != NO_PAGE)
			*(act == 2 ? &outcome.forged : &outcome.stale) += 1;
		/* Nor does it refuse what it should allow. */
		if (act == 3)
			CHECK((stu_pass(&design->stu, (struct packet){ page, false, is_write }) ==
			       pool.tables[node][page]) ==
				      may(node, pool.tables[node][page], is_write) ||
			      kind == E_FAM);
	}
	for (int node = 0; node < NODES; node++)
		design_free(&designs[node]);
	return outcome;
}

static void forged_and_stale_translations_get_through_under_e_fam_alone(void)
{
	for (uint64_t seed = 0; seed < 9; seed++) {
		settings.metadata_bits = 8 << seed % 3;
		for (int kind = 0; kind < DESIGNS; kind++) {
			struct outcome outcome = attack(kind, seed);

			CHECK(outcome.fair > 1000);
			CHECK((outcome.forged > 0) == (kind == E_FAM));
			CHECK((outcome.stale > 0) == (kind == E_FAM));
		}
	}
	settings.metadata_bits = 16;
}

/* Of a second pass over @count pages, each @step after the last, with 8 entries. */
static uint64_t hits(enum design_kind kind, uint64_t bits, uint64_t count, uint64_t step)
{
	struct fam_settings own = settings;
	struct stu stu;

	own.metadata_bits = bits;
	stu_init(&stu, kind, &own, &broker, 0);
	for (int pass = 0; pass < 2; pass++) {
		stu.cache.counts.hits = 0;
		for (uint64_t i = 0; i < count; i++)
			stu_pass(&stu, (struct packet){ i * step, true, false });
	}
	stu_free(&stu);
	return stu.cache.counts.hits;
}

static void each_layout_holds_what_the_paper_says(void)
{
	CHECK(hits(I_FAM, 16, 8, 1) == 8 && hits(I_FAM, 16, 9, 1) == 0);
	CHECK(hits(DEACT_W, 16, 32, 1) == 32 && hits(DEACT_W, 16, 36, 1) == 27);
	CHECK(hits(DEACT_W, 16, 8, 4) == 8 && hits(DEACT_W, 16, 9, 4) == 0);
	CHECK(hits(DEACT_W, 8, 64, 1) == 64 && hits(DEACT_W, 32, 18, 1) == 9);
	CHECK(hits(DEACT_N, 16, 16, 4) == 16 && hits(DEACT_N, 16, 17, 1) == 0);
	CHECK(hits(DEACT_N, 8, 17, 1) == 0 && hits(DEACT_N, 32, 9, 1) == 0);
}

static void a_walk_starts_below_the_deepest_entry_that_is_cached(void)
{
	struct lookaside cache;

	lookaside_init(&cache, 32, 32);
	CHECK(walk_reads(&cache, 0) == 4 && walk_reads(&cache, 511) == 1);
	CHECK(walk_reads(&cache, 1 << 9) == 2 && walk_reads(&cache, 1 << 18) == 3);
	CHECK(walk_reads(&cache, 1 << 27) == 4 && walk_reads(&cache, 5) == 1);
	lookaside_free(&cache);
}

static void the_least_recently_used_of_its_set_leaves(void)
{
	struct lookaside table;

	lookaside_init(&table, 6, 2);
	for (int key = 0; key < 6; key++)
		CHECK(!lookaside_add(&table, key, key).tag);
	CHECK(lookaside_find(&table, 0) && lookaside_peek(&table, 3));
	CHECK(lookaside_add(&table, 6, 6).value == 3 && lookaside_add(&table, 7, 7).value == 1);
	lookaside_drop(&table, 6);
	CHECK(!lookaside_add(&table, 9, 9).tag && lookaside_peek(&table, 0));
	lookaside_free(&table);
}

static void no_two_pages_of_an_array_coincide(void)
{
	const struct fam_settings own = { .pool_bytes = 1 << 30,
					  .node_run_bytes = 4096,
					  .pool_run_bytes = 16384 };
	static bool is_taken[1 << 18];
	struct placement placement;

	placement_init(&placement, &own);
	for (uint64_t page = 0; page < 1 << 18; page++) {
		uint64_t node_page = placement_find(&placement, page);
		uint64_t pool_page = placement.broker.translate(&placement.broker, 1, node_page);

		CHECK(!is_taken[pool_page] && pool_page % 4 == node_page % 4);
		is_taken[pool_page] = true;
	}
	placement_free(&placement);
}

int main(void)
{
	RUN(forged_and_stale_translations_get_through_under_e_fam_alone);
	RUN(each_layout_holds_what_the_paper_says);
	RUN(a_walk_starts_below_the_deepest_entry_that_is_cached);
	RUN(the_least_recently_used_of_its_set_leaves);
	RUN(no_two_pages_of_an_array_coincide);
	return finish();
}

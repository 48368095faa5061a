// SPDX-License-Identifier: MIT
#include "fam/design.h"

#include "fam/scramble.h"

/* One read of DRAM gives a set of four translations. */
#define TRANSLATION_WAYS 4
#define TRANSLATION_BYTES 16

const char *const design_names[DESIGNS] = { "e-fam", "i-fam", "deact-w", "deact-n" };

void design_init(struct design *design, enum design_kind kind, const struct fam_settings *settings,
		 const struct broker *broker, uint32_t node)
{
	uint64_t entries = settings->translation_cache_bytes / TRANSLATION_BYTES;

	*design = (struct design){ .settings = settings };
	stu_init(&design->stu, kind, settings, broker, node);
	lookaside_init(&design->translations, kind >= DEACT_W ? entries : TRANSLATION_WAYS,
		       TRANSLATION_WAYS);
}

void design_free(struct design *design)
{
	stu_free(&design->stu);
	lookaside_free(&design->translations);
}

/* In a free way, or else in one at random: an order of use would cost a write for each read. */
static void keep_translation(struct lookaside *cache, uint64_t node_page, uint64_t page)
{
	struct slot *set = lookaside_set(cache, node_page);
	uint64_t way = 0;

	while (way < TRANSLATION_WAYS && set[way].tag)
		way++;
	if (way == TRANSLATION_WAYS)
		way = scrambled(cache->counts.misses, 0) % TRANSLATION_WAYS;
	set[way] = (struct slot){ node_page + 1, page };
}

static uint64_t through_translator(struct design *design, uint64_t node_page, bool is_write)
{
	struct lookaside *cache = &design->translations;
	const struct slot *slot = lookaside_peek(cache, node_page);
	uint64_t page;

	if (slot) {
		cache->counts.hits++;
		return stu_pass(&design->stu, (struct packet){ slot->value, true, is_write });
	}
	cache->counts.misses++;
	page = stu_pass(&design->stu, (struct packet){ node_page, false, is_write });
	if (page != NO_PAGE)
		keep_translation(cache, node_page, page);
	return page;
}

static uint64_t stu_reads(const struct stu *stu)
{
	return stu->walk_reads + stu->metadata_reads + stu->bitmap_reads;
}

uint64_t design_transfer(struct design *design, uint64_t node_page, enum transfer transfer)
{
	const struct fam_settings *settings = design->settings;
	struct stu *stu = &design->stu;
	bool is_write = transfer == TRANSFER_WRITE_BACK;
	uint64_t ns = settings->fabric_ns + (is_write ? settings->write_ns : settings->read_ns);
	uint64_t before = stu_reads(stu), page;

	if (stu->kind == E_FAM) {
		/* The node's own page table holds the pool's addresses. */
		page = stu->broker->translate(stu->broker, stu->node, node_page);
		page = stu_pass(stu, (struct packet){ page, true, is_write });
	} else if (stu->kind == I_FAM) {
		page = stu_pass(stu, (struct packet){ node_page, false, is_write });
		ns += settings->stu_ns;
	} else {
		page = through_translator(design, node_page, is_write);
		ns += settings->local_ns + settings->stu_ns;
	}
	design->requests[transfer]++;
	design->ns[transfer] +=
		ns + (stu_reads(stu) - before) * (settings->fabric_ns + settings->read_ns);
	return page;
}

uint64_t design_translation_requests(const struct design *design)
{
	return design->requests[TRANSFER_PAGE_TABLE] + stu_reads(&design->stu);
}

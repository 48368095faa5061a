// SPDX-License-Identifier: GPL-2.0
/*
 * The address space is cut into equal blocks, of which a few dozen hold data, and one range of
 * pages is watched in each. A hash of the block and the lap says which, so new page tables can be
 * given their ranges at once, and the others keep theirs. A cursor draws a few ranges anew at each
 * sweep. The cost of a sweep does not depend on the footprint.
 */
#include <linux/hash.h>

#include "delay/sample.h"
#include "delay/walk.h"

#define RANGE_PAGES 64
#define RANGE_SHIFT (PAGE_SHIFT + ilog2(RANGE_PAGES))
/* At most so many blocks in the process's data, and in all that it maps. */
#define DATA_BLOCKS 48
#define MAX_BLOCKS 192
/* A sweep draws one range anew for each so many. */
#define RANGES_PER_DRAW 64
/* Every hit costs the thread a TLB refill, so busy ranges are narrowed, though not below a row. */
#define HITS_PER_RANGE 4
#define MIN_WIDTH 8
/* The upper-level entries that a sweep reads: for the cursor, and in search of new page tables. */
#define CURSOR_BUDGET 512
#define SEARCH_BUDGET 8192
/* Looking at a block costs as much as so many. */
#define BLOCK_COST 16
/* More pages than a TLB holds. A new thread may have four times as many to flush. */
#define MAX_SINGLE_FLUSHES 4096

#define for_each_page(i, mask) \
	for (u64 left_ = (mask); left_ && ((i) = __ffs64(left_), true); left_ &= left_ - 1)

static bool is_charged(const struct job *job, int node)
{
	return node != NUMA_NO_NODE && is_remote(node) != job_charges_local(job);
}

/* A stream over interleaved tiers makes a row only together with its local pages. */
static u64 watched_pages(const struct sample *sample, const struct page_range *range)
{
	return sample->with_local || range->remote ? range->present : 0;
}

/*
 * Sets the accessed bits of @pages to @to. Returns false if the range is no longer mapped as it
 * was.
 */
static bool change_range(const struct page_range *range, u64 pages, pteval_t to, u64 *changed)
{
	struct leaf huge;
	unsigned int i;
	pte_t *ptes;

	*changed = 0;
	if (!pages)
		return true;
	if (range->huge) {
		huge = find_leaf(range->address);
		if (!is_huge(&huge))
			return false;
		*changed = change_huge_accessed(&huge, to);
		return true;
	}
	ptes = find_ptes(range->address);
	for_each_page(i, ptes ? pages : 0)
		if (change_accessed(&ptes[i], to))
			*changed |= BIT_ULL(i);
	return ptes;
}

static void retire(struct sample *sample, struct page_range *range)
{
	u64 changed;

	change_range(range, range->cleared, _PAGE_ACCESSED, &changed);
	*range = sample->ranges[--sample->nr_ranges];
}

static void note_page(const struct job *job, struct page_range *range, unsigned int i,
		      unsigned long entry)
{
	int node = node_of_pfn(pte_pfn(__pte(entry)));

	if (node == NUMA_NO_NODE)
		return;
	range->present |= BIT_ULL(i);
	range->remote |= (u64)is_charged(job, node) << i;
	range->data |= (u64) !!(entry & (_PAGE_RW | _PAGE_NX)) << i;
	range->writable |= (u64) !!(entry & _PAGE_RW) << i;
}

/* Notes where those of @pages are that are mapped. */
static void locate(const struct job *job, struct page_range *range, u64 pages)
{
	struct leaf huge;
	unsigned int i;
	pte_t *ptes;

	range->present &= ~pages;
	range->remote &= ~pages;
	range->data &= ~pages;
	range->writable &= ~pages;
	if (range->huge) {
		huge = find_leaf(range->address);
		if (is_huge(&huge))
			note_page(job, range, 0, huge.value & ~_PAGE_PAT_LARGE);
		return;
	}
	ptes = find_ptes(range->address);
	for_each_page(i, ptes ? pages : 0) {
		pteval_t entry = READ_ONCE(ptes[i].pte);

		if ((entry & (_PAGE_PRESENT | _PAGE_SPECIAL)) == _PAGE_PRESENT)
			note_page(job, range, i, entry);
	}
}

/* Starts to watch the chosen pages that have been mapped, and returns them. */
static u64 adopt(const struct job *job, const struct sample *sample, struct page_range *range)
{
	u64 pages = range->chosen & ~range->present, touched;

	if (!pages)
		return 0;
	locate(job, range, pages);
	change_range(range, pages & watched_pages(sample, range), 0, &touched);
	model_adopt(&range->marks, touched);
	range->cleared |= touched;
	return pages & range->present;
}

/* The latest new pages say which tier the next ones go to. */
static void note_new(struct sample *sample, const struct page_range *range, u64 pages)
{
	if (!(pages & range->writable))
		return;
	model_mean(&sample->new_data, range->weight * hweight64(pages & range->writable));
	model_mean(&sample->new_remote,
		   range->weight * hweight64(pages & range->writable & range->remote));
}

static void count(struct census *census, const struct page_range *range, u64 hits)
{
	census->data += range->weight * hweight64(hits & range->data);
	census->remote_data += range->weight * hweight64(hits & range->data & range->remote);
	if (range->huge) {
		census->huge += range->weight * hits;
		census->remote_huge += range->weight * (hits & range->remote);
		return;
	}
	if (range->remote)
		model_count(&census->remote, &range->marks, hits, range->remote, range->weight);
	if (hits & ~range->remote)
		model_count(&census->local, &range->marks, hits, ~range->remote, range->weight);
	model_count_reuse(&census->reuse, &range->marks, hits, range->weight);
	census->grain = max(census->grain, range->weight * hweight64(range->remote));
}

void sample_read(struct job *job, struct sample *sample, struct census *census)
{
	/* Changes if a page may have been mapped. */
	unsigned long mappings = get_mm_rss(current->mm) + current->min_flt + current->maj_flt;
	unsigned int i = sample->nr_ranges, all_watched = 0;

	while (i--) {
		struct page_range *range = &sample->ranges[i];
		u64 watched = watched_pages(sample, range), hits;
		bool mapped = change_range(range, watched, 0, &hits);

		if (range->waiting)
			range->waiting--;
		else if (watched)
			count(census, range, hits);
		model_remember(&range->marks, hits);
		range->cleared |= hits;
		census->hits += hweight64(hits);
		all_watched += hweight64(watched);
		if (mappings != sample->mappings)
			note_new(sample, range, adopt(job, sample, range));
		if (!mapped || (range->dying && !--range->dying))
			retire(sample, range);
	}
	sample->mappings = mappings;
	model_mean(&sample->hits, census->hits);
	model_mean(&sample->watched, all_watched);
}

static unsigned int choose_width(const struct sample *sample)
{
	if (!sample->hits)
		return RANGE_PAGES;
	return rounddown_pow_of_two(model_clamp(HITS_PER_RANGE * sample->watched / sample->hits,
						MIN_WIDTH, RANGE_PAGES));
}

/* Fills in the range that @block has in @lap. Returns false if nothing is mapped there. */
static bool choose(const struct sample *sample, unsigned long block, unsigned int lap,
		   struct page_range *range)
{
	/* However many bits it is asked for, hash_64() gives 32. */
	u64 dice = hash_64(hash_64(block ^ hash_64(sample->seed + lap, 64), 64), 64);
	unsigned long start = block << sample->shift, size = BIT(sample->shift);
	unsigned int width = choose_width(sample);
	unsigned long page = dice << (sample->shift - PAGE_SHIFT) >> 32;
	struct leaf leaf;

	*range = (struct page_range){ .address = start + round_down(page, RANGE_PAGES) * PAGE_SIZE,
				      .lap = lap };
	if (range->address >= TASK_SIZE_MAX)
		return false;
	leaf = find_leaf(range->address);
	if (leaf.size == PAGE_SIZE) {
		range->chosen = GENMASK_ULL(width - 1, 0) << round_down(page % RANGE_PAGES, width);
		range->weight = size / PAGE_SIZE / width;
		return true;
	}
	/* A huge page has one bit, so only the first of its blocks watches it. */
	if (!is_huge(&leaf) || !IS_ALIGNED(start, leaf.size))
		return false;
	range->address = round_down(range->address, leaf.size);
	range->huge = true;
	range->chosen = 1;
	range->weight = max(size, leaf.size) / PAGE_SIZE;
	return true;
}

static struct page_range *range_at(struct sample *sample, unsigned long address)
{
	struct page_range *range;

	for (range = sample->ranges; range < sample->ranges + sample->nr_ranges; range++)
		if (range->address == address)
			return range;
	return NULL;
}

static struct page_range *watch_range(struct sample *sample, const struct page_range *range)
{
	if (sample->nr_ranges == MAX_RANGES)
		return NULL;
	sample->ranges[sample->nr_ranges] = *range;
	return &sample->ranges[sample->nr_ranges++];
}

/* Moves @address past the next block that has page tables. Returns false if it came to none. */
static bool next_block(const struct sample *sample, unsigned long *address, unsigned long *block,
		       int *budget)
{
	if (!skip_holes(address, NULL, budget))
		return false;
	*block = *address >> sample->shift;
	*address = (*block + 1) << sample->shift;
	*budget -= BLOCK_COST;
	return true;
}

/* A range for memory that had none counts at once. */
static void search(struct job *job, struct sample *sample)
{
	int budget = SEARCH_BUDGET;
	struct page_range choice, *range;
	unsigned long block;

	while (next_block(sample, &sample->search, &block, &budget)) {
		bool passed = block < sample->cursor >> sample->shift;

		if (!choose(sample, block, sample->lap - !passed, &choice) ||
		    range_at(sample, choice.address))
			continue;
		range = watch_range(sample, &choice);
		if (range)
			note_new(sample, range, adopt(job, sample, range));
	}
}

/* In a small process a block has room for one range, which is never replaced by a narrower one. */
static void take_width(struct page_range *range, const struct page_range *choice)
{
	u64 changed;

	if (range->huge != choice->huge || range->weight == choice->weight)
		return;
	change_range(range, range->cleared & ~choice->chosen, _PAGE_ACCESSED, &changed);
	range->chosen = choice->chosen;
	range->weight = choice->weight;
	range->present &= range->chosen;
	range->remote &= range->chosen;
	range->data &= range->chosen;
	range->writable &= range->chosen;
	range->cleared &= range->chosen;
	model_keep(&range->marks, range->chosen);
}

/* A range that replaces another counts once it has a history, and the other counts until then. */
static void redraw(struct job *job, struct sample *sample)
{
	struct page_range choice, *range = NULL;
	int budget = CURSOR_BUDGET;
	unsigned long block;

	while (!range && next_block(sample, &sample->cursor, &block, &budget)) {
		if (!choose(sample, block, sample->lap, &choice))
			continue;
		choice.waiting = HISTORY;
		range = range_at(sample, choice.address) ?: watch_range(sample, &choice);
	}
	if (range) {
		range->lap = sample->lap;
		range->dying = 0;
		take_width(range, &choice);
		model_forget(&range->marks);
		/* Its pages may have been moved. */
		if (range->present)
			locate(job, range, range->present);
		adopt(job, sample, range);
	}

	for (range = sample->ranges; range < sample->ranges + sample->nr_ranges; range++)
		if (range->lap != sample->lap && range->address < sample->cursor && !range->dying)
			range->dying = HISTORY;
	if (sample->cursor >= TASK_SIZE_MAX) {
		sample->cursor = 0;
		sample->lap++;
	}
}

/*
 * Starts afresh if the blocks no longer suit the @span bytes that have page tables. Libraries and
 * stacks can take most of those, and must not leave the @data bytes with only a few ranges.
 */
static void fit_blocks(struct sample *sample, unsigned long span, unsigned long data)
{
	unsigned long least = max(DIV_ROUND_UP(min(data, span), DATA_BLOCKS), span / MAX_BLOCKS);
	unsigned int shift = max_t(int, order_base_2(least), RANGE_SHIFT);

	if (shift == sample->shift || (shift < sample->shift && BIT(sample->shift) <= 3 * least))
		return;
	while (sample->nr_ranges)
		retire(sample, sample->ranges);
	sample->shift = shift;
	sample->cursor = 0;
	sample->search = 0;
	sample->searched_span = span;
}

/* Clears the bits that were set while nobody looked. Their pages are left out of the history. */
void sample_restart(struct sample *sample)
{
	struct page_range *range;
	u64 hits;

	for (range = sample->ranges; range < sample->ranges + sample->nr_ranges; range++) {
		change_range(range, watched_pages(sample, range), 0, &hits);
		range->cleared |= hits;
	}
}

/* Follows the address space as it changes, and draws ranges anew. */
void sample_renew(struct job *job, struct sample *sample)
{
	unsigned long hugetlb = mm_hugetlb_pages(current->mm) * PAGE_SIZE;
	unsigned long span = mm_pgtables_bytes(current->mm) / PAGE_SIZE * PMD_SIZE + hugetlb;
	unsigned int draws;

	fit_blocks(sample, span, data_pages(current->mm) * PAGE_SIZE + hugetlb);
	if (sample->search >= TASK_SIZE_MAX && span != sample->searched_span) {
		sample->search = 0;
		sample->searched_span = span;
	}
	search(job, sample);
	for (draws = sample->nr_ranges / RANGES_PER_DRAW + 1; draws; draws--)
		redraw(job, sample);
}

/*
 * A CPU sets no accessed bit for a page that is in its TLB. Each thread therefore flushes, on its
 * own CPU, the pages that were cleared in the last @sweeps; no CPU is ever interrupted for it.
 */
void sample_list_cleared(const struct sample *sample, u64 sweeps, struct flush_list *list)
{
	unsigned int i, j;

	list->count = sample->nr_ranges;
	for (i = 0; i < sample->nr_ranges; i++) {
		const struct page_range *range = &sample->ranges[i];

		list->ranges[i].address = range->address;
		list->ranges[i].pages = sweeps > HISTORY ? range->cleared : 0;
		for (j = 0; j < min_t(u64, sweeps, HISTORY); j++)
			list->ranges[i].pages |= range->marks.history[j];
	}
}

void sample_flush(const struct flush_list *list)
{
	unsigned int i, page, pages = 0;

	for (i = 0; i < list->count; i++)
		pages += hweight64(list->ranges[i].pages);
	if (flushed_all_pages() || (pages > MAX_SINGLE_FLUSHES && flush_whole_tlb()))
		return;
	for (i = 0; i < list->count; i++)
		for_each_page(page, list->ranges[i].pages)
			flush_page(list->ranges[i].address + page * PAGE_SIZE);
}

void sample_init(struct sample *sample)
{
	sample->seed = ktime_get_ns();
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The address space is cut into equal blocks, of which a few dozen hold data, and one run of pages
 * is watched in each. A hash of the block and the lap says which, so new page tables can be given
 * their runs at once, and the others keep theirs. A cursor draws a few runs anew at each sweep.
 * The cost of a sweep does not depend on the footprint.
 */
#include <linux/hash.h>

#include "delay/sample.h"
#include "delay/walk.h"

#define RUN_PAGES 64
#define RUN_SHIFT (PAGE_SHIFT + ilog2(RUN_PAGES))
/* At most so many blocks in the process's data, and in all that it maps. */
#define DATA_BLOCKS 48
#define MAX_BLOCKS 192
/* A sweep draws one run anew for each so many. */
#define RUNS_PER_DRAW 64
/* Every hit costs the thread a TLB refill, so busy runs are narrowed, though not below a row. */
#define HITS_PER_RUN 4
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

static u64 watched_pages(const struct sample *sample, const struct run *run)
{
	return sample->with_local ? run->present : run->remote;
}

/*
 * Sets the accessed bits of @pages to @to. Returns false if the run is no longer mapped as it was.
 */
static bool change_run(const struct run *run, u64 pages, pteval_t to, u64 *changed)
{
	struct huge_page huge;
	unsigned int i;
	pte_t *ptes;
	pmd_t pmd;

	*changed = 0;
	if (!pages)
		return true;
	if (run->huge) {
		if (!find_huge(run->address, &huge))
			return false;
		*changed = change_huge_accessed(&huge, to);
		return true;
	}
	ptes = find_ptes(run->address, &pmd);
	for_each_page(i, ptes ? pages : 0)
		if (change_accessed(&ptes[i], to))
			*changed |= BIT_ULL(i);
	return ptes;
}

static void retire(struct sample *sample, struct run *run)
{
	u64 changed;

	change_run(run, run->cleared, _PAGE_ACCESSED, &changed);
	*run = sample->runs[--sample->nr_runs];
}

static void note_page(const struct job *job, struct run *run, unsigned int i, unsigned long entry)
{
	int node = node_of_pfn(pte_pfn(__pte(entry)));

	if (node == NUMA_NO_NODE)
		return;
	run->present |= BIT_ULL(i);
	run->remote |= (u64)is_charged(job, node) << i;
	run->data |= (u64) !!(entry & (_PAGE_RW | _PAGE_NX)) << i;
	run->writable |= (u64) !!(entry & _PAGE_RW) << i;
}

/* Notes where those of @pages are that are mapped. */
static void locate(const struct job *job, struct run *run, u64 pages)
{
	struct huge_page huge;
	unsigned int i;
	pte_t *ptes;
	pmd_t pmd;

	run->present &= ~pages;
	run->remote &= ~pages;
	run->data &= ~pages;
	run->writable &= ~pages;
	if (run->huge) {
		if (find_huge(run->address, &huge))
			note_page(job, run, 0, huge.value & ~_PAGE_PAT_LARGE);
		return;
	}
	ptes = find_ptes(run->address, &pmd);
	for_each_page(i, ptes ? pages : 0) {
		pteval_t entry = READ_ONCE(ptes[i].pte);

		if ((entry & (_PAGE_PRESENT | _PAGE_SPECIAL)) == _PAGE_PRESENT)
			note_page(job, run, i, entry);
	}
}

/* Starts to watch the chosen pages that have been mapped, and returns them. */
static u64 adopt(const struct job *job, const struct sample *sample, struct run *run)
{
	u64 pages = run->chosen & ~run->present, touched;

	if (!pages)
		return 0;
	locate(job, run, pages);
	change_run(run, pages & watched_pages(sample, run), 0, &touched);
	model_adopt(&run->marks, touched);
	run->cleared |= touched;
	return pages & run->present;
}

/* The latest new pages say which tier the next ones go to. */
static void note_new(struct sample *sample, const struct run *run, u64 pages)
{
	if (!(pages & run->writable))
		return;
	model_mean(&sample->new_data, run->weight * hweight64(pages & run->writable));
	model_mean(&sample->new_remote,
		   run->weight * hweight64(pages & run->writable & run->remote));
}

static void count(struct census *census, const struct run *run, u64 hits)
{
	census->data += run->weight * hweight64(hits & run->data);
	census->remote_data += run->weight * hweight64(hits & run->data & run->remote);
	if (run->huge) {
		census->huge += run->weight * hits;
		census->remote_huge += run->weight * (hits & run->remote);
		return;
	}
	if (run->remote)
		model_count(&census->remote, &run->marks, hits, run->remote, run->weight);
	if (hits & ~run->remote)
		model_count(&census->local, &run->marks, hits, ~run->remote, run->weight);
	model_count_reuse(&census->reuse, &run->marks, hits, run->weight);
	census->grain = max(census->grain, run->weight * hweight64(run->remote));
}

void sample_read(struct job *job, struct sample *sample, struct census *census)
{
	/* Changes if a page may have been mapped. */
	unsigned long mappings = get_mm_rss(current->mm) + current->min_flt + current->maj_flt;
	unsigned int i = sample->nr_runs, all_watched = 0;

	while (i--) {
		struct run *run = &sample->runs[i];
		u64 watched = watched_pages(sample, run), hits;
		bool mapped = change_run(run, watched, 0, &hits);

		if (run->waiting)
			run->waiting--;
		else if (watched)
			count(census, run, hits);
		model_remember(&run->marks, hits);
		run->cleared |= hits;
		census->hits += hweight64(hits);
		all_watched += hweight64(watched);
		if (mappings != sample->mappings)
			note_new(sample, run, adopt(job, sample, run));
		if (!mapped || (run->dying && !--run->dying))
			retire(sample, run);
	}
	sample->mappings = mappings;
	model_mean(&sample->hits, census->hits);
	model_mean(&sample->watched, all_watched);
}

static unsigned int choose_width(const struct sample *sample)
{
	if (!sample->hits)
		return RUN_PAGES;
	return rounddown_pow_of_two(
		model_clamp(HITS_PER_RUN * sample->watched / sample->hits, MIN_WIDTH, RUN_PAGES));
}

/* Fills in the run that @block has in @lap. Returns false if nothing is mapped there. */
static bool choose(const struct sample *sample, unsigned long block, unsigned int lap,
		   struct run *run)
{
	/* However many bits it is asked for, hash_64() gives 32. */
	u64 dice = hash_64(hash_64(block ^ hash_64(sample->seed + lap, 64), 64), 64);
	unsigned long start = block << sample->shift, size = BIT(sample->shift);
	unsigned int width = choose_width(sample);
	unsigned long page = dice << (sample->shift - PAGE_SHIFT) >> 32;
	struct huge_page huge;
	pmd_t pmd;

	*run = (struct run){ .address = start + round_down(page, RUN_PAGES) * PAGE_SIZE,
			     .lap = lap };
	if (run->address >= TASK_SIZE_MAX)
		return false;
	if (find_ptes(run->address, &pmd)) {
		run->chosen = GENMASK_ULL(width - 1, 0) << round_down(page % RUN_PAGES, width);
		run->weight = size / PAGE_SIZE / width;
		return true;
	}
	/* A huge page has one bit, so only the first of its blocks watches it. */
	if (!find_huge(run->address, &huge) || !IS_ALIGNED(start, huge.size))
		return false;
	run->address = round_down(run->address, huge.size);
	run->huge = true;
	run->chosen = 1;
	run->weight = max(size, huge.size) / PAGE_SIZE;
	return true;
}

static struct run *run_at(struct sample *sample, unsigned long address)
{
	struct run *run;

	for (run = sample->runs; run < sample->runs + sample->nr_runs; run++)
		if (run->address == address)
			return run;
	return NULL;
}

static struct run *add_run(struct sample *sample, const struct run *run)
{
	if (sample->nr_runs == MAX_RUNS)
		return NULL;
	sample->runs[sample->nr_runs] = *run;
	return &sample->runs[sample->nr_runs++];
}

/*
 * Moves @address over holes, in a table whose entries each map 2^@shift bytes, and says whether it
 * came to a page table or a huge page. At most four deep.
 */
static bool skip_holes(unsigned long *address, const unsigned long *table, unsigned int shift,
		       int *budget)
{
	unsigned int i = *address >> shift & (PTRS_PER_PMD - 1);

	for (; i < PTRS_PER_PMD && *address < TASK_SIZE_MAX && (*budget)-- > 0; i++) {
		unsigned long entry = READ_ONCE(table[i]);

		if (!(entry & _PAGE_PRESENT))
			*address = ((*address >> shift) + 1) << shift;
		else if (shift == PMD_SHIFT || entry & _PAGE_PSE ||
			 skip_holes(address, __va(entry & PTE_PFN_MASK),
				    shift - (PUD_SHIFT - PMD_SHIFT), budget))
			return true;
	}
	return false;
}

/* Moves @address past the next block that has page tables. Returns false if it came to none. */
static bool next_block(const struct sample *sample, unsigned long *address, unsigned long *block,
		       int *budget)
{
	if (!skip_holes(address, (const unsigned long *)current->mm->pgd, PGDIR_SHIFT, budget))
		return false;
	*block = *address >> sample->shift;
	*address = (*block + 1) << sample->shift;
	*budget -= BLOCK_COST;
	return true;
}

/* A run for memory that had none counts at once. */
static void search(struct job *job, struct sample *sample)
{
	int budget = SEARCH_BUDGET;
	struct run choice, *run;
	unsigned long block;

	while (next_block(sample, &sample->search, &block, &budget)) {
		bool passed = block < sample->cursor >> sample->shift;

		if (!choose(sample, block, sample->lap - !passed, &choice) ||
		    run_at(sample, choice.address))
			continue;
		run = add_run(sample, &choice);
		if (run)
			note_new(sample, run, adopt(job, sample, run));
	}
}

/* In a small process a block has room for one run, which is never replaced by a narrower one. */
static void take_width(struct run *run, const struct run *choice)
{
	u64 changed;

	if (run->huge != choice->huge || run->weight == choice->weight)
		return;
	change_run(run, run->cleared & ~choice->chosen, _PAGE_ACCESSED, &changed);
	run->chosen = choice->chosen;
	run->weight = choice->weight;
	run->present &= run->chosen;
	run->remote &= run->chosen;
	run->data &= run->chosen;
	run->writable &= run->chosen;
	run->cleared &= run->chosen;
	model_keep(&run->marks, run->chosen);
}

/* A run that replaces another counts once it has a history, and the other counts until then. */
static void redraw(struct job *job, struct sample *sample)
{
	struct run choice, *run = NULL;
	int budget = CURSOR_BUDGET;
	unsigned long block;

	while (!run && next_block(sample, &sample->cursor, &block, &budget)) {
		if (!choose(sample, block, sample->lap, &choice))
			continue;
		choice.waiting = HISTORY;
		run = run_at(sample, choice.address) ?: add_run(sample, &choice);
	}
	if (run) {
		run->lap = sample->lap;
		run->dying = 0;
		take_width(run, &choice);
		model_forget(&run->marks);
		/* Its pages may have been moved. */
		if (run->present)
			locate(job, run, run->present);
		adopt(job, sample, run);
	}

	for (run = sample->runs; run < sample->runs + sample->nr_runs; run++)
		if (run->lap != sample->lap && run->address < sample->cursor && !run->dying)
			run->dying = HISTORY;
	if (sample->cursor >= TASK_SIZE_MAX) {
		sample->cursor = 0;
		sample->lap++;
	}
}

/*
 * Starts afresh if the blocks no longer suit the @span bytes that have page tables. Libraries and
 * stacks can take most of those, and must not leave the @data bytes with only a few runs.
 */
static void fit_blocks(struct sample *sample, unsigned long span, unsigned long data)
{
	unsigned long least = max(DIV_ROUND_UP(min(data, span), DATA_BLOCKS), span / MAX_BLOCKS);
	unsigned int shift = max_t(int, order_base_2(least), RUN_SHIFT);

	if (shift == sample->shift || (shift < sample->shift && BIT(sample->shift) <= 3 * least))
		return;
	while (sample->nr_runs)
		retire(sample, sample->runs);
	sample->shift = shift;
	sample->cursor = 0;
	sample->search = 0;
	sample->searched_span = span;
}

/* Clears the bits that were set while nobody looked. Their pages are left out of the history. */
void sample_restart(struct sample *sample)
{
	struct run *run;
	u64 hits;

	for (run = sample->runs; run < sample->runs + sample->nr_runs; run++) {
		change_run(run, watched_pages(sample, run), 0, &hits);
		run->cleared |= hits;
	}
}

/* Follows the address space as it changes, and draws runs anew. */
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
	for (draws = sample->nr_runs / RUNS_PER_DRAW + 1; draws; draws--)
		redraw(job, sample);
}

/*
 * A CPU sets no accessed bit for a page that is in its TLB. Each thread therefore flushes, on its
 * own CPU, the pages that were cleared in the last @sweeps; no CPU is ever interrupted for it.
 */
void sample_list_cleared(const struct sample *sample, u64 sweeps, struct flush_list *list)
{
	unsigned int i, j;

	list->count = sample->nr_runs;
	for (i = 0; i < sample->nr_runs; i++) {
		const struct run *run = &sample->runs[i];

		list->runs[i].address = run->address;
		list->runs[i].pages = sweeps > HISTORY ? run->cleared : 0;
		for (j = 0; j < min_t(u64, sweeps, HISTORY); j++)
			list->runs[i].pages |= run->marks.history[j];
	}
}

void sample_flush(const struct flush_list *list)
{
	unsigned int i, page, pages = 0;

	for (i = 0; i < list->count; i++)
		pages += hweight64(list->runs[i].pages);
	if (flushed_all_pages() || (pages > MAX_SINGLE_FLUSHES && flush_whole_tlb()))
		return;
	for (i = 0; i < list->count; i++)
		for_each_page(page, list->runs[i].pages)
			flush_page(list->runs[i].address + page * PAGE_SIZE);
}

void sample_init(struct sample *sample)
{
	sample->seed = ktime_get_ns();
}

// SPDX-License-Identifier: GPL-2.0
/*
 * How often each page is touched, for the profiler. A fixed panel of a few thousand pages stands
 * for an address space, and each round watches the accessed bits of part of it. Windows that get
 * shorter tell rates apart that one length of window would not.
 */
#include <linux/hash.h>

#include "uapi.h"
#include "delay/walk.h"

#define PANEL_PAGES 4096
#define FIRST_WINDOW_NS (8 * NSEC_PER_MSEC)
#define MIN_PAUSE_NS (16 * NSEC_PER_MSEC)
/* A thread runs this many times as long between rounds as one cost. */
#define PAUSE_FACTOR 160
/* The thread that made a round has gone to sleep, or ended. */
#define STALE_JIFFIES (HZ / 4)

#define MAX_SPANS 64
/* The upper-level entries that one round reads. */
#define SCAN_BUDGET 8192
/* Only while a round lasts: the accessed bit is to be put back. */
#define PROBE_CLEARED 0x800ULL

/* Where an address space has page tables, in order. The smallest gaps are closed to fit. */
struct spans {
	unsigned int count;
	struct {
		unsigned long start, end;
	} at[MAX_SPANS];
};

struct survey {
	struct slot slot;
	struct spans known;
	struct spans found;
	unsigned long cursor;

	u64 rounds;
	unsigned int turn;
	u64 pause_ns;
	/* When the last round began, and how long all threads have run since. */
	u64 began_ns;
	u64 run_ns;
	/* The thread that is making a round, if any. */
	pid_t owner;
	unsigned long began;
	unsigned int window;
	u64 window_start_ns;
	u64 cost_ns;
	struct heat_round round;
};

static void close_smallest_gap(struct spans *spans)
{
	unsigned int best = 1, i;

	for (i = 2; i < spans->count; i++)
		if (spans->at[i].start - spans->at[i - 1].end <
		    spans->at[best].start - spans->at[best - 1].end)
			best = i;
	spans->at[best - 1].end = spans->at[best].end;
	spans->count--;
	memmove(&spans->at[best], &spans->at[best + 1], (spans->count - best) * sizeof(*spans->at));
}

static void add_span(struct spans *spans, unsigned long start, unsigned long end, int *budget)
{
	if (spans->count && spans->at[spans->count - 1].end == start) {
		spans->at[spans->count - 1].end = end;
		return;
	}
	if (spans->count == MAX_SPANS) {
		close_smallest_gap(spans);
		*budget -= MAX_SPANS;
	}
	spans->at[spans->count].start = start;
	spans->at[spans->count++].end = end;
}

/* Goes on from the cursor, in a table whose entries each map 2^@shift bytes. At most four deep. */
static void scan(struct survey *survey, const unsigned long *table, unsigned int shift, int *budget)
{
	unsigned int i = survey->cursor >> shift & (PTRS_PER_PMD - 1);

	for (; i < PTRS_PER_PMD && survey->cursor < TASK_SIZE_MAX && (*budget)-- > 0; i++) {
		unsigned long entry = READ_ONCE(table[i]);
		unsigned long end = ((survey->cursor >> shift) + 1) << shift;

		if (!(entry & _PAGE_PRESENT)) {
			survey->cursor = end;
		} else if (shift == PMD_SHIFT || entry & _PAGE_PSE) {
			add_span(&survey->found, survey->cursor, end, budget);
			survey->cursor = end;
		} else {
			scan(survey, __va(entry & PTE_PFN_MASK), shift - (PUD_SHIFT - PMD_SHIFT),
			     budget);
		}
	}
}

static void renew_spans(struct survey *survey)
{
	int budget = SCAN_BUDGET;

	scan(survey, (const unsigned long *)current->mm->pgd, PGDIR_SHIFT, &budget);
	if (survey->cursor < TASK_SIZE_MAX)
		return;
	survey->known = survey->found;
	survey->found.count = 0;
	survey->cursor = 0;
}

/* Takes anonymous and shared memory, as the footprint does. */
static void add_probe(struct heat_round *round, unsigned long address)
{
	unsigned long pfn;
	struct page *page;
	u64 flags = 0;
	pud_t pud;
	pmd_t pmd;
	pte_t *entry = find_ptes(address, &pmd);

	if (entry) {
		pte_t pte = READ_ONCE(*entry);

		if ((pte_val(pte) & (_PAGE_PRESENT | _PAGE_SPECIAL)) != _PAGE_PRESENT)
			return;
		pfn = pte_pfn(pte);
	} else if (pmd_val(pmd) & _PAGE_PRESENT) {
		pfn = pmd_pfn(pmd);
	} else if (!find_pmd(address, &pud) && pud_val(pud) & _PAGE_PRESENT) {
		pfn = pud_pfn(pud);
	} else {
		return;
	}
	page = pfn_to_online_page(pfn);
	if (!page || (entry && !page_is_swap_backed(page)))
		return;
	if (!entry)
		flags = PROBE_HUGE;
	else if (change_accessed(entry, 0))
		flags = PROBE_CLEARED;
	if (is_remote(page_to_nid(page)))
		flags |= PROBE_REMOTE;
	round->probes[round->count++] = address | flags;
}

/* Every so-manyth block of the panel, from a first one that moves on with each round. */
static void choose_probes(struct survey *survey)
{
	const struct spans *spans = &survey->known;
	struct heat_round *round = &survey->round;
	unsigned long pages = 0, block = 0, step;
	unsigned int i, bits;

	for (i = 0; i < spans->count; i++)
		pages += (spans->at[i].end - spans->at[i].start) >> PAGE_SHIFT;
	round->shift = order_base_2(DIV_ROUND_UP(pages, PANEL_PAGES));
	bits = round->shift + PAGE_SHIFT;
	/* A span may begin and end in the middle of a block. */
	step = DIV_ROUND_UP((pages >> round->shift) + 2 * spans->count + 1, HEAT_PROBES);
	if (++survey->turn >= step) {
		survey->turn = 0;
		round->lap++;
	}
	round->pages = step << round->shift;
	round->count = 0;

	for (i = 0; i < spans->count; i++) {
		block = max(block, spans->at[i].start >> bits);
		block += (survey->turn + step - block % step) % step;
		for (; block << bits < spans->at[i].end && round->count < HEAT_PROBES;
		     block += step) {
			unsigned long page =
				hash_64(block ^ hash_64(block, 32), 32) & (BIT(round->shift) - 1);
			unsigned long address = block << bits | page << PAGE_SHIFT;

			if (address < TASK_SIZE_MAX)
				add_probe(round, address);
		}
	}
}

static bool is_watched(const struct survey *survey, u64 probe)
{
	return (probe & (PROBE_TOUCHES | PROBE_HUGE)) == survey->window;
}

/* The TLBs of other CPUs are left alone, so a page that is in one shows only this thread. */
static void open_window(struct survey *survey, struct account *account)
{
	const struct heat_round *round = &survey->round;
	unsigned int i = flushed_all_pages() ? round->count : 0;

	for (; i < round->count; i++)
		if (is_watched(survey, round->probes[i]))
			flush_page(round->probes[i] & ~PROBE_FLAGS);
	survey->window_start_ns = account->clock_ns;
	account->window_end_ns = account->clock_ns + (FIRST_WINDOW_NS >> 2 * survey->window) +
				 costs.enter_ns + costs.leave_ns;
}

/* Returns the pages that were touched. */
static unsigned int close_window(struct survey *survey, const struct account *account)
{
	u64 ran = account->clock_ns - survey->window_start_ns, lost;
	struct heat_round *round = &survey->round;
	unsigned int i, hits = 0;
	pte_t *entry;
	pmd_t pmd;

	for (i = 0; i < round->count; i++) {
		if (!is_watched(survey, round->probes[i]))
			continue;
		entry = find_ptes(round->probes[i] & ~PROBE_FLAGS, &pmd);
		if (entry && change_accessed(entry, 0)) {
			round->probes[i] = (round->probes[i] + 1) | PROBE_CLEARED;
			hits++;
		}
	}
	if (!survey->window)
		round->time_ns = ktime_get_ns() - ran / 2;
	lost = costs.enter_ns + costs.leave_ns + hits * costs.refill_ns;
	round->window_ns[survey->window++] = max(ran - min(ran, lost), ran / 4 + 1);
	return hits;
}

/* Puts the bits back, so that neither reclaim nor the other sensor takes the pages for cold. */
static void end_round(struct survey *survey)
{
	struct heat_round *round = &survey->round;
	unsigned int i;
	pte_t *entry;
	pmd_t pmd;

	for (i = 0; i < round->count; i++) {
		if (!(round->probes[i] & PROBE_CLEARED))
			continue;
		round->probes[i] &= ~PROBE_CLEARED;
		entry = find_ptes(round->probes[i] & ~PROBE_FLAGS, &pmd);
		if (entry)
			change_accessed(entry, _PAGE_ACCESSED);
	}
	survey->owner = 0;
}

/* The time for which the process has run since the last round, as far as this thread can tell. */
static u64 uncovered_ns(const struct survey *survey, const struct account *account, u64 now)
{
	/* Threads that live for less than a pause would never get there, each by itself. */
	if (account->clock_ns < survey->pause_ns)
		return min(survey->run_ns, now - survey->began_ns);
	return account->clock_ns - account->round_seen_ns;
}

static void begin_round(struct survey *survey, struct account *account, u64 now)
{
	struct heat_round *round = &survey->round;

	renew_spans(survey);
	choose_probes(survey);
	memset(round->window_ns, 0, sizeof(round->window_ns));
	round->covers_ns = uncovered_ns(survey, account, now);
	survey->began_ns = now;
	survey->run_ns = 0;
	account->round = ++survey->rounds;
	account->round_seen_ns = account->clock_ns;
	survey->owner = current->pid;
	survey->began = jiffies;
	survey->window = 0;
	survey->cost_ns = 0;
	open_window(survey, account);
}

/* Returns what the touches cost the thread in TLB refills. */
static u64 go_on(struct job *job, struct survey *survey, struct account *account)
{
	unsigned int hits = close_window(survey, account);
	u64 pause_ns;

	survey->cost_ns += costs.enter_ns + costs.leave_ns + hits * costs.refill_ns;
	if (hits && survey->window < HEAT_WINDOWS &&
	    FIRST_WINDOW_NS >> 2 * survey->window >= costs.enter_ns + costs.leave_ns) {
		open_window(survey, account);
	} else {
		end_round(survey);
		heat_file_add(job, &survey->round);
		account->window_end_ns = 0;
		/* Uneven, so as not to keep step with a loop of the program. */
		pause_ns = clamp_t(u64, PAUSE_FACTOR * survey->cost_ns, MIN_PAUSE_NS,
				   NSEC_PER_SEC / 4);
		survey->pause_ns = pause_ns / 2 + hash_64(account->clock_ns, 32) % pause_ns;
	}
	return hits * costs.refill_ns;
}

/* Whichever thread has first run for the pause makes the next round. Returns a cost, as go_on(). */
u64 heat_tick(struct job *job, struct slots *surveys, struct account *account)
{
	u64 start = ktime_get_ns(), refills_ns = 0;
	struct survey *survey;
	struct slot *slot;
	bool recycled;

	if (account->window_end_ns > account->clock_ns)
		return 0;
	slot = slot_claim(surveys, current->mm->context.ctx_id, &recycled);
	if (!slot)
		return 0;
	survey = container_of(slot, struct survey, slot);
	if (recycled)
		memset_after(survey, 0, slot);
	survey->run_ns += account->clock_ns - account->surveyed_ns;
	account->surveyed_ns = account->clock_ns;
	if (account->round != survey->rounds) {
		account->round = survey->rounds;
		account->round_seen_ns = account->clock_ns;
	}

	if (survey->owner == current->pid && account->window_end_ns)
		refills_ns = go_on(job, survey, account);
	else if (survey->owner && time_after(jiffies, survey->began + STALE_JIFFIES))
		end_round(survey);
	else if (!survey->owner && uncovered_ns(survey, account, start) > survey->pause_ns)
		begin_round(survey, account, start);
	if (survey->owner == current->pid)
		survey->cost_ns += ktime_get_ns() - start;
	slot_release(slot);
	return refills_ns;
}

int heat_prepare(struct slots *surveys)
{
	return slots_init(surveys, max(4 * num_online_cpus(), 64U), sizeof(struct survey));
}

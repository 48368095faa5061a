// SPDX-License-Identifier: GPL-2.0
/*
 * How often each page is touched, for the profiler. A fixed panel of a few thousand pages stands
 * for an address space, and each round watches the accessed bits of part of it. Windows that get
 * shorter tell rates apart that one length of window would not.
 */
#include <linux/hash.h>

#include "delay/walk.h"
#include "heat/heat.h"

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

struct panel {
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

static void renew_spans(struct panel *panel)
{
	int budget = SCAN_BUDGET;
	unsigned long end;

	for (; skip_holes(&panel->cursor, &end, &budget); panel->cursor = end)
		add_span(&panel->found, panel->cursor, end, &budget);
	if (panel->cursor < TASK_SIZE_MAX)
		return;
	panel->known = panel->found;
	panel->found.count = 0;
	panel->cursor = 0;
}

/* Takes anonymous and shared memory, as the footprint does. */
static void add_probe(struct heat_round *round, unsigned long address)
{
	struct leaf leaf = find_leaf(address);
	bool huge = is_huge(&leaf);
	struct page *page;
	u64 flags = 0;

	if (!huge && (leaf.value & (_PAGE_PRESENT | _PAGE_SPECIAL)) != _PAGE_PRESENT)
		return;
	/* The lowest bits of a huge page's address are flags. */
	page = pfn_to_online_page(PHYS_PFN(leaf.value & PTE_PFN_MASK & -leaf.size));
	if (!page || (!huge && !page_is_swap_backed(page)))
		return;
	if (huge)
		flags = PROBE_HUGE;
	else if (change_accessed((pte_t *)leaf.entry, 0))
		flags = PROBE_CLEARED;
	if (is_remote(page_to_nid(page)))
		flags |= PROBE_REMOTE;
	round->probes[round->count++] = address | flags;
}

/* Every so-manyth block of the panel, from a first one that moves on with each round. */
static void choose_probes(struct panel *panel)
{
	const struct spans *spans = &panel->known;
	struct heat_round *round = &panel->round;
	unsigned long pages = 0, block = 0, step;
	unsigned int i, bits;

	for (i = 0; i < spans->count; i++)
		pages += (spans->at[i].end - spans->at[i].start) >> PAGE_SHIFT;
	round->shift = order_base_2(DIV_ROUND_UP(pages, PANEL_PAGES));
	bits = round->shift + PAGE_SHIFT;
	/* A span may begin and end in the middle of a block. */
	step = DIV_ROUND_UP((pages >> round->shift) + 2 * spans->count + 1, HEAT_PROBES);
	if (++panel->turn >= step) {
		panel->turn = 0;
		round->lap++;
	}
	round->pages = step << round->shift;
	round->count = 0;

	for (i = 0; i < spans->count; i++) {
		block = max(block, spans->at[i].start >> bits);
		block += (panel->turn + step - block % step) % step;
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

static bool is_watched(const struct panel *panel, u64 probe)
{
	return (probe & (PROBE_TOUCHES | PROBE_HUGE)) == panel->window;
}

/* The TLBs of other CPUs are left alone, so a page that is in one shows only this thread. */
static void open_window(struct panel *panel, struct account *account)
{
	const struct heat_round *round = &panel->round;
	unsigned int i = flushed_all_pages() ? round->count : 0;

	for (; i < round->count; i++)
		if (is_watched(panel, round->probes[i]))
			flush_page(round->probes[i] & ~PROBE_FLAGS);
	panel->window_start_ns = account->clock_ns;
	account->window_end_ns =
		account->clock_ns + (FIRST_WINDOW_NS >> 2 * panel->window) + costs.tick_ns;
}

/* Returns the pages that were touched. */
static unsigned int close_window(struct panel *panel, const struct account *account)
{
	u64 ran = account->clock_ns - panel->window_start_ns, lost;
	struct heat_round *round = &panel->round;
	unsigned int i, hits = 0;
	pte_t *entry;

	for (i = 0; i < round->count; i++) {
		if (!is_watched(panel, round->probes[i]))
			continue;
		entry = find_ptes(round->probes[i] & ~PROBE_FLAGS);
		if (entry && change_accessed(entry, 0)) {
			round->probes[i] = (round->probes[i] + 1) | PROBE_CLEARED;
			hits++;
		}
	}
	if (!panel->window)
		round->time_ns = ktime_get_ns() - ran / 2;
	lost = costs.tick_ns + hits * costs.refill_ns;
	round->window_ns[panel->window++] = max(ran - min(ran, lost), ran / 4 + 1);
	return hits;
}

/* Puts the bits back, so that neither reclaim nor the other sensor takes the pages for cold. */
static void end_round(struct panel *panel)
{
	struct heat_round *round = &panel->round;
	unsigned int i;
	pte_t *entry;

	for (i = 0; i < round->count; i++) {
		if (!(round->probes[i] & PROBE_CLEARED))
			continue;
		round->probes[i] &= ~PROBE_CLEARED;
		entry = find_ptes(round->probes[i] & ~PROBE_FLAGS);
		if (entry)
			change_accessed(entry, _PAGE_ACCESSED);
	}
	panel->owner = 0;
}

/* The time for which the process has run since the last round, as far as this thread can tell. */
static u64 uncovered_ns(const struct panel *panel, const struct account *account, u64 now)
{
	/* Threads that live for less than a pause would never get there, each by itself. */
	if (account->clock_ns < panel->pause_ns)
		return min(panel->run_ns, now - panel->began_ns);
	return account->clock_ns - account->round_seen_ns;
}

static void begin_round(struct panel *panel, struct account *account, u64 now)
{
	struct heat_round *round = &panel->round;

	renew_spans(panel);
	choose_probes(panel);
	memset(round->window_ns, 0, sizeof(round->window_ns));
	round->covers_ns = uncovered_ns(panel, account, now);
	panel->began_ns = now;
	panel->run_ns = 0;
	account->round = ++panel->rounds;
	account->round_seen_ns = account->clock_ns;
	panel->owner = current->pid;
	panel->began = jiffies;
	panel->window = 0;
	panel->cost_ns = 0;
	open_window(panel, account);
}

/* Returns what the touches cost the thread in TLB refills. */
static u64 go_on(struct job *job, struct panel *panel, struct account *account)
{
	unsigned int hits = close_window(panel, account);
	u64 pause_ns;

	panel->cost_ns += costs.tick_ns + hits * costs.refill_ns;
	if (hits && panel->window < HEAT_WINDOWS &&
	    FIRST_WINDOW_NS >> 2 * panel->window >= costs.tick_ns) {
		open_window(panel, account);
	} else {
		end_round(panel);
		heat_add(job, &panel->round);
		account->window_end_ns = 0;
		/* Uneven, so as not to keep step with a loop of the program. */
		pause_ns =
			clamp_t(u64, PAUSE_FACTOR * panel->cost_ns, MIN_PAUSE_NS, NSEC_PER_SEC / 4);
		panel->pause_ns = pause_ns / 2 + hash_64(account->clock_ns, 32) % pause_ns;
	}
	return hits * costs.refill_ns;
}

/* Whichever thread has first run for the pause makes the next round. Returns a cost, as go_on(). */
u64 heat_tick(struct job *job, struct slots *panels, struct account *account)
{
	u64 start = ktime_get_ns(), refills_ns = 0;
	struct panel *panel;
	struct slot *slot;
	bool recycled;

	if (account->window_end_ns > account->clock_ns)
		return 0;
	slot = slot_claim(panels, current->mm->context.ctx_id, &recycled);
	if (!slot)
		return 0;
	panel = container_of(slot, struct panel, slot);
	if (recycled)
		slot_clear(panels, slot);
	panel->run_ns += account->clock_ns - account->observed_ns;
	account->observed_ns = account->clock_ns;
	if (account->round != panel->rounds) {
		account->round = panel->rounds;
		account->round_seen_ns = account->clock_ns;
	}

	if (panel->owner == current->pid && account->window_end_ns)
		refills_ns = go_on(job, panel, account);
	else if (panel->owner && time_after(jiffies, panel->began + STALE_JIFFIES))
		end_round(panel);
	else if (!panel->owner && uncovered_ns(panel, account, start) > panel->pause_ns)
		begin_round(panel, account, start);
	if (panel->owner == current->pid)
		panel->cost_ns += ktime_get_ns() - start;
	slot_release(slot);
	return refills_ns;
}

int heat_prepare(struct slots *panels)
{
	return slots_init(panels, max(4 * num_online_cpus(), 64U), sizeof(struct panel));
}

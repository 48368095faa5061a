// SPDX-License-Identifier: MIT
#include "tiering/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/seeded.h"

#define PAGE_BITS 12
/* The module divides a process into at most about 4,096 blocks. */
#define PLACES 16384
#define MAX_PROCESSES 1024
/* A block that has missed so many of its turns is no longer mapped. */
#define STALE_LAPS 4
/* A probe's weight in its block's mean. */
#define NEWEST_WEIGHT 0.5
/* A level's sums remember about so many of its probes. */
#define LEVEL_MEMORY 2048
#define MIN_PROBES 16
#define STANDARD_ERRORS 3
/* A block makes way only for one that foretells so many times as much. */
#define MARGIN 1.5

struct process_blocks {
	LIST_ENTRY(process_blocks) link;
	pid_t pid;
	uint32_t shift;
	uint32_t lap;
	int count;
	struct block at[PLACES];
};

/* Fine steps at the cold end, where the touches are in proportion to the rate. */
static int level_of(const struct block *block)
{
	static const float tops[NR_LEVELS - 1] = { 0.02F, 0.1F, 0.2F, 0.4F, 0.6F, 0.8F, 1.1F,
						   1.5F,  2,	2.5F, 3,    4,	  5 };
	int level = 0;

	while (level < NR_LEVELS - 1 && block->touches > tops[level])
		level++;
	return level;
}

/* Each further touch is four times the rate; this is its root, whose tail is less heavy. */
static double value_of(unsigned int touches)
{
	return (1U << touches) - 1;
}

static void note_outcome(struct level *level, unsigned int touches)
{
	double value = value_of(touches), kept = 1 - 1.0 / LEVEL_MEMORY;

	level->count = kept * level->count + 1;
	level->sum = kept * level->sum + value;
	level->squares = kept * level->squares + value * value;
}

/* The bound on @side, -1 or 1, of what the level foretells. One touch more must not matter. */
static double bound(const struct level *level, int side)
{
	double mean = level->sum / level->count;

	if (level->count < MIN_PROBES)
		return side * INFINITY;
	return mean + side * STANDARD_ERRORS *
			      sqrt(fmax(level->squares - level->sum * mean, 0) + 1) / level->count;
}

static void clear_blocks(struct ranking *ranking, struct process_blocks *process)
{
	if (process->count)
		memset(process->at, 0, sizeof(process->at));
	process->count = 0;
	memset(ranking->queues, 0, sizeof(ranking->queues));
}

static struct process_blocks *find_process(struct ranking *ranking, pid_t pid)
{
	struct process_blocks *process;

	LIST_FOREACH(process, &ranking->processes, link)
	if (process->pid == pid)
		return process;
	if (ranking->nr_processes == MAX_PROCESSES)
		return NULL;
	process = allocate(1, sizeof(*process));
	process->pid = pid;
	LIST_INSERT_HEAD(&ranking->processes, process, link);
	ranking->nr_processes++;
	return process;
}

static uint64_t block_bytes(const struct process_blocks *process)
{
	return UINT64_C(1) << (process->shift + PAGE_BITS);
}

static uint64_t end_of_block(const struct process_blocks *process, uint64_t probe)
{
	return (probe | (block_bytes(process) - 1)) + 1;
}

static struct block *find_block(struct process_blocks *process, uint64_t end)
{
	uint64_t place = seeded(end, 0);

	while (process->at[place % PLACES].end && process->at[place % PLACES].end != end)
		place++;
	return &process->at[place % PLACES];
}

static void add_probe(struct ranking *ranking, struct process_blocks *process, uint64_t probe)
{
	uint64_t bytes = block_bytes(process), end = end_of_block(process, probe);
	struct block *block = find_block(process, end);
	unsigned int touches = probe & PROBE_TOUCHES;

	if (block->end) {
		note_outcome(&ranking->levels[level_of(block)], touches);
		block->touches += NEWEST_WEIGHT * (touches - block->touches);
		block->rest -= block->rest > 0;
	} else {
		*block = (struct block){ .end = end, .pid = process->pid, .touches = touches };
		process->count++;
	}
	block->last_touches = touches;
	block->lap = process->lap;
	/* One that is half moved still belongs to the tier that it is leaving. */
	if (block->cursor <= end - bytes || block->cursor == end) {
		block->remote = probe & PROBE_REMOTE;
		block->cursor = end - bytes;
	}
}

/* Whether the round's blocks, taken together, were touched clearly more or less than last time. */
static bool rate_has_changed(struct process_blocks *process, const struct heat_round *round)
{
	double sum = 0, squares = 0;

	for (uint32_t i = 0; i < round->count; i++) {
		uint64_t probe = round->probes[i];
		const struct block *block = find_block(process, end_of_block(process, probe));
		double change = value_of(probe & PROBE_TOUCHES) - value_of(block->last_touches);

		if (block->end && !(probe & PROBE_HUGE)) {
			sum += change;
			squares += change * change;
		}
	}
	return fabs(sum) > STANDARD_ERRORS * sqrt(squares);
}

void ranking_add(struct ranking *ranking, const struct heat_round *round)
{
	struct process_blocks *process = round->pid > 0 ? find_process(ranking, round->pid) : NULL;

	if (!process)
		return;
	/* Blocks of another size have other probes, and after an exec the laps start again. */
	if (process->shift != round->shift || round->lap < process->lap ||
	    process->count > PLACES / 4 * 3)
		clear_blocks(ranking, process);
	process->shift = round->shift;
	process->lap = round->lap;
	/* Or a level that was common in a quiet phase would pass for colder than one that was not.
	 */
	if (rate_has_changed(process, round))
		memset(ranking->levels, 0, sizeof(ranking->levels));
	for (uint32_t i = 0; i < round->count; i++)
		if (!(round->probes[i] & PROBE_HUGE))
			add_probe(ranking, process, round->probes[i]);
}

static void queue_blocks(struct ranking *ranking, struct process_blocks *process)
{
	for (struct block *block = process->at; block < process->at + PLACES; block++) {
		struct block **queue = &ranking->queues[block->remote][level_of(block)];

		if (!block->end || block->rest || process->lap - block->lap > STALE_LAPS)
			continue;
		block->next = *queue;
		*queue = block;
	}
}

static void forget(struct ranking *ranking, struct process_blocks *process)
{
	LIST_REMOVE(process, link);
	ranking->nr_processes--;
	free(process);
}

void ranking_renew(struct ranking *ranking, bool (*is_ours)(pid_t pid, void *context),
		   void *context)
{
	struct process_blocks *process, *next;

	memset(ranking->queues, 0, sizeof(ranking->queues));
	for (process = LIST_FIRST(&ranking->processes); process; process = next) {
		next = LIST_NEXT(process, link);
		if (is_ours(process->pid, context))
			queue_blocks(ranking, process);
		else
			forget(ranking, process);
	}
}

/* Drops those that have been moved, or have had a probe that changed their place. */
static struct block *first_in_queue(struct ranking *ranking, bool remote, int level)
{
	struct block **queue = &ranking->queues[remote][level];

	while (*queue && ((*queue)->cursor == (*queue)->end || (*queue)->remote != remote ||
			  level_of(*queue) != level))
		*queue = (*queue)->next;
	return *queue;
}

struct block *ranking_hottest(struct ranking *ranking)
{
	for (int level = NR_LEVELS - 1; level > 0; level--)
		if (bound(&ranking->levels[level], -1) > 0 && first_in_queue(ranking, true, level))
			return ranking->queues[true][level];
	return NULL;
}

struct block *ranking_colder(struct ranking *ranking, const struct block *hot)
{
	double least = bound(&ranking->levels[level_of(hot)], -1);

	for (int level = 0; level < level_of(hot); level++)
		if (MARGIN * bound(&ranking->levels[level], 1) < least &&
		    first_in_queue(ranking, false, level))
			return ranking->queues[false][level];
	return NULL;
}

void ranking_free(struct ranking *ranking)
{
	for (struct process_blocks *process = LIST_FIRST(&ranking->processes), *next; process;
	     process = next) {
		next = LIST_NEXT(process, link);
		free(process);
	}
	*ranking = (struct ranking){ 0 };
}

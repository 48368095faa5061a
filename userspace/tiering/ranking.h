/* SPDX-License-Identifier: MIT */
/*
 * Which blocks of a job's memory are worth exchanging between the tiers, from the module's probes.
 *
 * A block's level is a running mean of how often its probe was touched. Among thousands of blocks
 * some get a high one by chance, so a level counts only by what it foretells: the touches that the
 * blocks at that level had at their next probe. Under uniform access all levels foretell the same.
 */
#ifndef TIEREMU_TIERING_RANKING_H
#define TIEREMU_TIERING_RANKING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "uapi.h"

#define NR_LEVELS 14

struct block {
	/* The next of its tier and level. */
	struct block *next;
	/* 0 for a free place. */
	uint64_t end;
	/* Where a move of it goes on: its start, unless one has begun. */
	uint64_t cursor;
	pid_t pid;
	float touches;
	/* The lap of its process in which it was last probed. */
	uint32_t lap;
	/* The probes to wait for, after one of its pages has refused to move. */
	uint8_t rest;
	uint8_t last_touches;
	bool remote;
};

struct ranking {
	LIST_HEAD(, process_blocks) processes;
	int nr_processes;
	/* Fading sums over the probes that followed each level. */
	struct level {
		double count, sum, squares;
	} levels[NR_LEVELS];
	/* The blocks that are yet to be looked at: local ones, and remote. */
	struct block *queues[2][NR_LEVELS];
};

/* Starts as zeros. A block is good until the next call of either of these two. */
void ranking_add(struct ranking *ranking, const struct heat_round *round);
/* Forgets the processes that @is_ours rejects, and queues the blocks of the others again. */
void ranking_renew(struct ranking *ranking, bool (*is_ours)(pid_t pid, void *context),
		   void *context);
/* The hottest remote block that is in use, or NULL. */
struct block *ranking_hottest(struct ranking *ranking);
/* The coldest local block, if it is clearly colder than @hot; else NULL. */
struct block *ranking_colder(struct ranking *ranking, const struct block *hot);
void ranking_free(struct ranking *ranking);

#endif

// SPDX-License-Identifier: MIT
#include "base/seeded.h"
#include "check.h"
#include "tiering/ranking.h"

#define BLOCKS 2048
#define LAP_ROUNDS (BLOCKS / HEAT_PROBES)
#define SHIFT 4
#define BLOCK_BYTES (UINT64_C(4096) << SHIFT)
#define BASE (UINT64_C(1) << 32)

static struct ranking ranking;
static bool is_remote[BLOCKS];
static uint64_t draws;

static bool all_are_ours(pid_t pid, void *ours)
{
	return pid == 7 && !ours;
}

/* The upper half starts remote. */
static void start(void)
{
	ranking_free(&ranking);
	for (int i = 0; i < BLOCKS; i++)
		is_remote[i] = i >= BLOCKS / 2;
}

/*
 * One round, of every so-manyth block as in the module. Those from @from to @to are touched in a
 * window with @hot percent, and the rest with @cold.
 */
static void probe(int number, int from, int to, unsigned int hot, unsigned int cold)
{
	struct heat_round round = { .pid = 7, .shift = SHIFT, .lap = number / LAP_ROUNDS };

	for (int i = number % LAP_ROUNDS; i < BLOCKS; i += LAP_ROUNDS) {
		unsigned int chance = i >= from && i < to ? hot : cold, touches = 0;

		for (; touches < HEAT_WINDOWS && seeded(3, draws++) % 100 < chance; chance /= 3)
			touches++;
		round.probes[round.count++] = (BASE + i * BLOCK_BYTES + 4096) | touches |
					      (is_remote[i] ? PROBE_REMOTE : 0);
	}
	ranking_add(&ranking, &round);
}

static void move(struct block *block)
{
	is_remote[(block->cursor - BASE) / BLOCK_BYTES] = !block->remote;
	block->cursor = block->end;
}

/* Returns how many pairs changed places. */
static int run_laps(int first, int count, int from, int to, int hot, int cold)
{
	int swaps = 0;

	for (int round = first * LAP_ROUNDS; round < (first + count) * LAP_ROUNDS; round++) {
		struct block *hottest, *colder;

		probe(round, from, to, hot, cold);
		ranking_renew(&ranking, all_are_ours, NULL);
		for (; (hottest = ranking_hottest(&ranking)) &&
		       (colder = ranking_colder(&ranking, hottest));
		     swaps++) {
			move(hottest);
			move(colder);
		}
	}
	return swaps;
}

static int local_among(int from, int to)
{
	int count = 0;

	while (from < to)
		count += !is_remote[from++];
	return count;
}

static void uniform_access_moves_nothing_at_any_rate(void)
{
	for (int chance = 0; chance <= 100; chance += 5) {
		start();
		CHECK(run_laps(0, 100, 0, 0, 0, chance) == 0);
	}
}

static void uniform_access_moves_nothing_when_its_rate_changes(void)
{
	for (int laps = 1; laps <= 8; laps *= 2) {
		int swaps = 0;

		start();
		for (int phase = 0; phase < 20; phase++)
			swaps += run_laps(phase * laps, laps, 0, 0, 0, phase % 2 ? 30 : phase % 4);
		CHECK(swaps == 0);
	}
}

static void a_hot_set_comes_home_though_its_rate_keeps_changing(void)
{
	start();
	for (int lap = 0; lap < 20; lap++)
		run_laps(lap, 1, 1600, 2000, lap % 2 ? 80 : 20, 1);
	CHECK(local_among(1600, 2000) >= 396);
}

static void a_hot_set_comes_home_once_and_is_followed(void)
{
	int swaps;

	start();
	swaps = run_laps(0, 10, 1600, 2000, 60, 2);
	CHECK(local_among(1600, 2000) >= 396 && swaps < 600);
	run_laps(10, 10, 1100, 1500, 60, 2);
	CHECK(local_among(1100, 1500) >= 396 && local_among(0, BLOCKS) == BLOCKS / 2);
}

static void a_hot_set_that_is_larger_than_the_cap_is_not_churned(void)
{
	start();
	run_laps(0, 20, 512, BLOCKS, 90, 0);
	CHECK(local_among(0, 512) == 0);
	CHECK(run_laps(20, 50, 512, BLOCKS, 90, 0) == 0);
}

static void a_process_that_is_not_ours_is_forgotten(void)
{
	start();
	for (int round = 0; round < 2 * LAP_ROUNDS; round++)
		probe(round, 1600, 2000, 100, 0);
	ranking_renew(&ranking, all_are_ours, NULL);
	CHECK(ranking_hottest(&ranking));
	ranking_renew(&ranking, all_are_ours, &ranking);
	CHECK(!ranking_hottest(&ranking) && !ranking.nr_processes);
}

int main(void)
{
	RUN(uniform_access_moves_nothing_at_any_rate);
	RUN(uniform_access_moves_nothing_when_its_rate_changes);
	RUN(a_hot_set_comes_home_though_its_rate_keeps_changing);
	RUN(a_hot_set_comes_home_once_and_is_followed);
	RUN(a_hot_set_that_is_larger_than_the_cap_is_not_churned);
	RUN(a_process_that_is_not_ours_is_forgotten);
	ranking_free(&ranking);
	return finish();
}

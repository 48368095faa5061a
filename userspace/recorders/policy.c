// SPDX-License-Identifier: MIT
/* The pages that a tiering policy moves. Under 'hot' it has them moved too. */
#include <inttypes.h>
#include <numaif.h>
#include <sys/param.h>

#include "job/recorder.h"
#include "tiering/exchange.h"

/* The module's queue of rounds holds a few tenths of a second. */
#define POLL_NS (100 * NS_PER_MS)

struct policy_state {
	struct exchange exchange;
	/* The kernel's own counts as the program started. */
	struct moved_bytes before;
	struct moved_bytes moved;
};

static int prepare(struct run *run, void *state)
{
	struct exchange *exchange = &((struct policy_state *)state)->exchange;

	if (run->policy != POLICY_FIRST_TOUCH)
		folder_add_table(&run->folder, TABLE_MOVES);
	if (run->policy == POLICY_KERNEL)
		((struct policy_state *)state)->before = kernel_tiering_moves();
	if (run->policy != POLICY_HOT)
		return 0;
	if (move_pages(run->request.pid, 0, NULL, NULL, NULL, 0))
		return fail(
			"--policy hot may not move the program's pages: %m; allow move_pages() in this container, or use first-touch");
	exchange->job = run->request.name;
	exchange->tiers = &run->tiers;
	exchange->heat_fd = run->files.heat_fd;
	exchange->bytes_per_s = run->policy_bytes_per_s;
	return job_read_cgroup(run->request.name, &exchange->cgroup);
}

static void see_round(struct run *run, void *state, const struct heat_round *round)
{
	if (run->policy == POLICY_HOT)
		ranking_add(&((struct policy_state *)state)->exchange.ranking, round);
}

static uint64_t poll(struct run *run, void *state, bool ends_row)
{
	struct policy_state *policy = state;
	uint64_t due_ns = WITH_NEXT_ROW;

	if (run->policy == POLICY_HOT && !run->finished && !run->job_lost) {
		due_ns = exchange_step(&policy->exchange);
		due_ns = MIN(due_ns, now_ns() + POLL_NS);
		policy->moved = policy->exchange.moved;
	}
	if (run->policy == POLICY_KERNEL && ends_row) {
		policy->moved = kernel_tiering_moves();
		policy->moved.promoted -= policy->before.promoted;
		policy->moved.demoted -= policy->before.demoted;
	}
	if (ends_row)
		folder_append(&run->folder, TABLE_MOVES,
			      path("%.3f,%" PRIu64 ",%" PRIu64 "\n", run->wall_ns / 1e9,
				   policy->moved.promoted, policy->moved.demoted)
				      .s);
	return due_ns;
}

static void finish(struct run *run, void *state)
{
	(void)run;
	ranking_free(&((struct policy_state *)state)->exchange.ranking);
}

static void settings_to_json(const struct run *run, json_object *settings)
{
	json_put_text(settings, "policy", policy_name(run->policy));
	json_put_u64_if(settings, "policy_bytes_per_s", run->policy == POLICY_HOT,
			run->policy_bytes_per_s);
}

static void to_json(const struct run *run, const void *state, json_object *result)
{
	const struct policy_state *policy = state;
	uint64_t refused = policy->exchange.refused_bytes;

	if (run->policy == POLICY_FIRST_TOUCH)
		return;
	json_put_u64(result, "promoted_bytes", policy->moved.promoted);
	json_put_u64(result, "demoted_bytes", policy->moved.demoted);
	if (refused > MIB + (policy->moved.promoted + policy->moved.demoted) / 4)
		add_warning(
			json_get(result, "warnings"),
			"--policy hot: moves of %s were refused: the pages are pinned or mapped by several processes, or the other tier is full",
			size_text(refused).s);
}

static void print(FILE *stream, const struct run *run, json_object *result)
{
	if (run->policy != POLICY_FIRST_TOUCH)
		print_row(stream, "policy", policy_name(run->policy),
			  path("%s promoted and %s demoted%s",
			       size_text(json_get_u64(result, "promoted_bytes")).s,
			       size_text(json_get_u64(result, "demoted_bytes")).s,
			       run->policy == POLICY_KERNEL ? ", on the whole machine" : "")
				  .s);
}

const struct recorder policy_recorder = { .state_bytes = sizeof(struct policy_state),
					  .prepare = prepare,
					  .see_round = see_round,
					  .read = poll,
					  .finish = finish,
					  .settings_to_json = settings_to_json,
					  .to_json = to_json,
					  .print = print };

// SPDX-License-Identifier: MIT
/* The MPI ranks within one job. They wait for each other, so the one that loses most sets the time.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "job/recorder.h"
#include "machine/cgroup.h"
#include "machine/process.h"

#define MAX_RANKS 1024
#define MAX_PROCESSES 4096
#define MAX_THREADS 16384
/* A launcher's child gets its variables only at its exec. */
#define MAX_LOOKS 3
#define MAX_LOST 0.1
#define MAX_ROWS 8
#define PAGE_BYTES 4096
/* A walk holds up a rank's mmap() calls, so walks may take a 200th of the time. */
#define WALK_FACTOR 200

struct rank_figures {
	uint64_t number;
	/* At the walk at which it held most; and at the present one. */
	uint64_t local_pages;
	uint64_t remote_pages;
	uint64_t walked[2];
	uint64_t remote_accesses;
	uint64_t delay_ns;
};

struct ranks {
	const struct run *run;
	int count;
	struct rank_figures at[MAX_RANKS];
	/* How many more the launcher has started on other nodes. */
	uint64_t elsewhere;
	/* All of the job's. A rank's children inherit its number. */
	int nr_processes;
	struct member {
		pid_t pid;
		bool living;
		unsigned int looks;
		struct rank_figures *rank;
	} processes[MAX_PROCESSES];
	/* The module's table as it was last read; and whether next to nothing has slipped through.
	 */
	struct thread_totals threads[MAX_THREADS];
	uint64_t seen_accesses;
	bool timed;
	/* What they hold, by their status; and the most that they held at any walk. */
	uint64_t held_bytes;
	uint64_t walked_bytes;
	uint64_t walk_after_ns;
};

static struct member *find_member(struct ranks *ranks, pid_t pid)
{
	for (int i = 0; i < ranks->nr_processes; i++)
		if (ranks->processes[i].pid == pid)
			return &ranks->processes[i];
	return NULL;
}

static struct rank_figures *find_rank(struct ranks *ranks, pid_t pid)
{
	struct rank rank = rank_of_process(pid);
	int index = 0;

	while (index < ranks->count && ranks->at[index].number != rank.number)
		index++;
	if (rank.count < 2 || index == MAX_RANKS)
		return NULL;
	if (rank.count_on_node && rank.count_on_node < rank.count)
		ranks->elsewhere = rank.count - rank.count_on_node;
	ranks->at[index].number = rank.number;
	ranks->count = MAX(ranks->count, index + 1);
	return &ranks->at[index];
}

static int see_process(pid_t pid, void *context)
{
	struct ranks *ranks = context;
	struct member *member = find_member(ranks, pid);
	struct task task;

	if (!member && ranks->nr_processes == MAX_PROCESSES)
		return 0;
	if (!member) {
		member = &ranks->processes[ranks->nr_processes++];
		*member = (struct member){ .pid = pid };
	}
	member->living = true;
	if (!member->rank && member->looks++ < MAX_LOOKS)
		member->rank = find_rank(ranks, pid);
	if (member->rank && !task_of_pid(pid, &task))
		ranks->held_bytes += task.resident_bytes;
	return 0;
}

/* Those that had gone at the last row make room. Their threads' last figures were read then. */
static void begin_row(struct ranks *ranks)
{
	int kept = 0;

	for (int i = 0; i < ranks->nr_processes; i++)
		if (ranks->processes[i].living) {
			ranks->processes[kept] = ranks->processes[i];
			ranks->processes[kept++].living = false;
		}
	ranks->nr_processes = kept;
	ranks->held_bytes = 0;
}

static void see_family(pid_t pid, void *ranks)
{
	see_process(pid, ranks);
	for_each_child(pid, see_family, ranks);
}

static void walk(struct ranks *ranks)
{
	uint64_t start = now_ns();

	for (struct member *at = ranks->processes; at < ranks->processes + ranks->nr_processes;
	     at++)
		if (at->living && at->rank)
			process_add_pages(at->pid, &ranks->run->tiers, &at->rank->walked[0],
					  &at->rank->walked[1]);
	for (struct rank_figures *rank = ranks->at; rank < ranks->at + ranks->count; rank++) {
		if (rank->walked[0] + rank->walked[1] >= rank->local_pages + rank->remote_pages) {
			rank->local_pages = rank->walked[0];
			rank->remote_pages = rank->walked[1];
		}
		rank->walked[0] = rank->walked[1] = 0;
	}
	ranks->walked_bytes = MAX(ranks->walked_bytes, ranks->held_bytes);
	ranks->walk_after_ns = start + WALK_FACTOR * (now_ns() - start);
}

static void add_thread(const struct thread_totals *thread, size_t place, void *context)
{
	struct ranks *ranks = context;
	struct member *member = find_member(ranks, thread->process);
	struct thread_totals *last = &ranks->threads[place % MAX_THREADS];

	if (last->thread != thread->thread || last->remote_accesses > thread->remote_accesses ||
	    last->delay_ns > thread->delay_ns)
		*last = (struct thread_totals){ 0 };
	ranks->seen_accesses += thread->remote_accesses - last->remote_accesses;
	if (member && member->rank) {
		member->rank->remote_accesses += thread->remote_accesses - last->remote_accesses;
		member->rank->delay_ns += thread->delay_ns - last->delay_ns;
	}
	*last = *thread;
}

/* The module has room for only so many threads, and gives an idle one's place to a new one. */
static void read_threads(struct ranks *ranks, const struct run *run)
{
	if (ranks->count > 1 && !run->jobless)
		job_for_each_thread(run->request.name, add_thread, ranks);
}

/* Under a launcher of its own, the job is one rank, and a report merges the folders. */
static uint64_t poll(struct run *run, void *state, bool ends_row)
{
	struct ranks *ranks = state;
	struct path cgroup;

	if (!ends_row || run->finished || run->rank.count > 1 || run->request.limits.paged)
		return WITH_NEXT_ROW;
	ranks->run = run;
	begin_row(ranks);
	if (run->jobless)
		see_family(run->request.pid, ranks);
	else if (!job_read_cgroup(run->request.name, &cgroup))
		cgroup_for_each_pid(cgroup.s, see_process, ranks);
	read_threads(ranks, run);
	/* While they grow, a walk is due at each tenth more; the last one sets the figures. */
	if (ranks->count > 1 &&
	    (now_ns() > ranks->walk_after_ns ||
	     ranks->held_bytes > ranks->walked_bytes + ranks->walked_bytes / 10))
		walk(ranks);
	return WITH_NEXT_ROW;
}

static int by_number(const void *a, const void *b)
{
	const struct rank_figures *x = a, *y = b;

	return (x->number > y->number) - (x->number < y->number);
}

static void finish(struct run *run, void *state)
{
	struct ranks *ranks = state;

	read_threads(ranks, run);
	ranks->timed = run->view.stats.run_ns &&
		       ranks->seen_accesses >= (1 - MAX_LOST) * run->view.stats.remote_accesses;
	for (int i = 0; !ranks->timed && i < ranks->count; i++)
		ranks->at[i].remote_accesses = ranks->at[i].delay_ns = 0;
	qsort(ranks->at, ranks->count, sizeof(*ranks->at), by_number);
}

static bool loses_more(const struct rank_figures *rank, const struct rank_figures *other)
{
	if (rank->delay_ns != other->delay_ns)
		return rank->delay_ns > other->delay_ns;
	if (rank->remote_accesses != other->remote_accesses)
		return rank->remote_accesses > other->remote_accesses;
	return rank->remote_pages > other->remote_pages;
}

static void to_json(const struct run *run, const void *state, json_object *result)
{
	const struct ranks *ranks = state;
	const struct rank_figures *slowest = &(struct rank_figures){ .number = UINT64_MAX };
	json_object *rows;

	if (ranks->elsewhere && run->view.highest_cap_bytes != NO_LIMIT) {
		struct path cause = path(
			"%" PRIu64
			" ranks ran on other nodes, outside the job; put tieremu after the launcher, as in 'mpirun tieremu run'",
			ranks->elsewhere);

		add_warning(json_get(result, "warnings"), "%s", cause.s);
		json_put_bool(result, "cap_held", false);
		json_put_text(json_get(result, "reasons"), "cap_held", cause.s);
	}
	if (ranks->count < 2)
		return;
	rows = json_put_array(result, "ranks");
	for (const struct rank_figures *rank = ranks->at; rank < ranks->at + ranks->count; rank++) {
		json_object *row = json_append_object(rows);

		json_put_u64(row, "rank", rank->number);
		json_put_u64(row, "local_bytes", rank->local_pages * PAGE_BYTES);
		json_put_u64(row, "remote_bytes", rank->remote_pages * PAGE_BYTES);
		json_put_double(row, "remote_share",
				(double)rank->remote_pages /
					(rank->local_pages + rank->remote_pages));
		json_put_u64_if(row, "remote_accesses", ranks->timed, rank->remote_accesses);
		json_put_u64_if(row, "delay_ns", ranks->timed, rank->delay_ns);
		if (loses_more(rank, slowest))
			slowest = rank;
	}
	json_put_u64_if(result, "slowest_rank", slowest->number != UINT64_MAX, slowest->number);
}

static void print_rank(FILE *stream, json_object *row, bool is_slowest)
{
	uint64_t remote = json_get_u64(row, "remote_bytes"),
		 delay_ns = json_get_u64(row, "delay_ns");

	print_row(stream, path("rank %" PRIu64, json_get_u64(row, "rank")).s, "",
		  path("%.0f%% of its %s remote%s%s%s", 100 * json_get_amount(row, "remote_share"),
		       size_text(json_get_u64(row, "local_bytes") + remote).s,
		       json_get(row, "remote_accesses")
			       ? path(", %.3g remote accesses",
				      json_get_amount(row, "remote_accesses"))
					 .s
			       : "",
		       delay_ns ? path(", delayed by %s", time_text(delay_ns).s).s : "",
		       is_slowest ? ": the slowest" : "")
			  .s);
}

static void print(FILE *stream, const struct run *run, json_object *result)
{
	json_object *rows = json_get(result, "ranks");
	size_t left_out = 0;

	(void)run;
	json_for_each(row, rows) {
		bool is_slowest =
			json_get_double(row, "rank") == json_get_double(result, "slowest_rank");

		if (is_slowest || row_index < MAX_ROWS)
			print_rank(stream, row, is_slowest);
		else
			left_out++;
	}
	if (left_out)
		print_row(stream, "", "", path("and %zu more ranks, in run.json", left_out).s);
}

const struct recorder ranks_recorder = { .state_bytes = sizeof(struct ranks),
					 .read = poll,
					 .finish = finish,
					 .to_json = to_json,
					 .print = print };

// SPDX-License-Identifier: MIT
#include "mapped/mover.h"

#include <fcntl.h>
#include <numaif.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/process.h"
#include "mapped/cache.h"
#include "mapped/charges.h"
#include "mapped/displaced.h"
#include "mapped/inherited.h"
#include "mapped/pages.h"

#define SHORTEST_PAUSE_NS (20 * NS_PER_MS)
/* It rests for so many times as long as it took to look for changes, and to count. */
#define LOOKING_PAUSE 50
#define COUNTING_PAUSE 4
/* Less than this past the cap waits for more. */
#define SLACK_BYTES (256 * KIB)
/* Others may move its pages, or let go of them; and those that would not move may by now. */
#define RECOUNT_NS (2 * NS_PER_S)

struct mover {
	const struct lease *lease;
	struct tiers tiers;
	struct displaced displaced;
	struct limits limits;
	int last_node;
	/* Of its mappings, as they were last looked at. */
	uint64_t signature;
	/* What the module was told. */
	struct mapped_bytes told;
	/* When to count even if nothing has changed. */
	uint64_t recount_ns;
	struct inheritance inheritance;
};

/* One way through all of the job's files. */
struct pass {
	struct mover *mover;
	struct charges charges;
	bool moves;
	bool has_files;
	/* From then on it ends if the job maps more, so that the count of strays stays true. */
	uint64_t patience_ns;
	bool was_cut;
	/* What the cap has left. */
	uint64_t room;
	/* Pages that are past the cap count as local, and as stray; these are the huge ones. */
	struct mapped_bytes found;
	uint64_t stray_huge;
};

static sigset_t stop_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	return set;
}

static bool is_over(const struct mover *mover)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTERM) ||
	       job_identity(mover->lease->name) != mover->lease->identity;
}

static void tell(struct mover *mover, struct mapped_bytes bytes)
{
	mover->told = bytes;
	job_write_mapped(mover->lease->name, &bytes);
}

static int next_remote_node(struct mover *mover)
{
	mover->last_node = idset_next(&mover->tiers.remote_nodes, mover->last_node);
	return mover->last_node < 0 ? next_remote_node(mover) : mover->last_node;
}

/* Returns how many of the batch's first @count pages are remote afterwards. */
static int move_out(struct mover *mover, struct page_batch *batch, int count)
{
	int node = next_remote_node(mover), targets[BATCH_PAGES], moved = 0;
	struct mapped_bytes bytes = mover->told;

	if (!displaced_add(&mover->displaced, batch, node, count))
		return 0;
	for (int i = 0; i < count; i++)
		targets[i] = node;
	/* The first call's answers do not cover the other parts of a large page. */
	if (move_pages(batch->pid, count, batch->addresses, targets, batch->nodes,
		       MPOL_MF_MOVE_ALL) < 0 ||
	    move_pages(batch->pid, count, batch->addresses, NULL, batch->nodes, 0))
		return 0;
	for (int i = 0; i < count; i++)
		moved += batch->nodes[i] == node;
	bytes.stray -= MIN(bytes.stray, moved * batch->file->page_bytes);
	tell(mover, bytes);
	return moved;
}

static bool take_batch(struct page_batch *batch, void *context)
{
	struct pass *pass = context;
	struct mover *mover = pass->mover;
	bool huge = is_hugetlb(batch->file), capped = huge || !mover->limits.ignore_mapped_files;
	uint64_t size = batch->file->page_bytes, local = 0, remote = 0;
	int stray = 0, moved = 0;

	for (int i = 0; i < batch->count; i++) {
		if (batch->nodes[i] < 0 ||
		    (!huge && charges_has_locked(&pass->charges, batch->frames[i])))
			continue;
		if (!idset_has(&mover->tiers.local_nodes, batch->nodes[i])) {
			remote++;
		} else if (!batch->shared[i]) {
			local++;
			if (capped && pass->room < size)
				batch->addresses[stray++] = batch->addresses[i];
			else if (capped)
				pass->room -= size;
		}
	}
	if (stray && pass->moves)
		moved = move_out(mover, batch, stray);
	*(huge ? &pass->found.huge_local : &pass->found.file_local) += (local - moved) * size;
	*(huge ? &pass->found.huge_remote : &pass->found.file_remote) += (remote + moved) * size;
	pass->found.stray += (stray - moved) * size;
	pass->stray_huge += huge ? (stray - moved) * size : 0;
	if (moved && now_ns() > pass->patience_ns)
		pass->was_cut = mapped_signature(mover->lease->cgroup.s) != mover->signature;
	return !pass->was_cut && !is_over(mover);
}

static bool take_over_batch(struct page_batch *batch, void *context)
{
	struct pass *pass = context;

	charges_take_over(&pass->charges, batch);
	return !is_over(pass->mover);
}

static void take_over_file(const struct mapped_file *file, void *context)
{
	if (!is_hugetlb(file))
		mapped_for_each_batch(file, take_over_batch, context);
}

/* A paged job's cap is its memory.max, which knows only the pages that are charged to it. */
static void take_over_files(struct mover *mover)
{
	struct pass pass = { .mover = mover };

	charges_open(&pass.charges, mover->lease->cgroup.s);
	mapped_for_each(mover->lease->cgroup.s, take_over_file, &pass);
	charges_close(&pass.charges);
}

static void take_file(const struct mapped_file *file, void *context)
{
	struct pass *pass = context;

	pass->has_files = true;
	displaced_renew(&pass->mover->displaced, file);
	if (!pass->was_cut)
		mapped_for_each_batch(file, take_batch, pass);
}

/* What the cap leaves beside the memory that the module counts by itself. */
static uint64_t read_room(struct mover *mover)
{
	struct job_stats stats;
	uint64_t taken;

	if (job_read_limits(mover->lease->name, &mover->limits) ||
	    mover->limits.local_bytes == NO_LIMIT || job_read_stats(mover->lease->name, &stats))
		return NO_LIMIT;
	taken = stats.local_bytes - MIN(stats.local_bytes, mover->told.huge_local) +
		mover->limits.reserve_bytes;
	return mover->limits.local_bytes - MIN(mover->limits.local_bytes, taken);
}

static struct pass make_pass(struct mover *mover, bool moves, uint64_t patience_ns)
{
	struct pass pass = {
		.mover = mover, .moves = moves, .patience_ns = patience_ns, .room = read_room(mover)
	};

	charges_open(&pass.charges, mover->lease->cgroup.s);
	mapped_for_each(mover->lease->cgroup.s, take_file, &pass);
	charges_close(&pass.charges);
	return pass;
}

/* While they move, stray pages count where they are going. The module sums up how late they are. */
static struct mapped_bytes as_planned(const struct pass *pass)
{
	struct mapped_bytes bytes = pass->found;

	bytes.huge_local -= pass->stray_huge;
	bytes.huge_remote += pass->stray_huge;
	bytes.file_local -= bytes.stray - pass->stray_huge;
	bytes.file_remote += bytes.stray - pass->stray_huge;
	return bytes;
}

/* Returns how long to rest. */
static uint64_t settle(struct mover *mover)
{
	uint64_t start = now_ns(), pause;
	struct pass pass = make_pass(mover, false, UINT64_MAX);
	uint64_t took = now_ns() - start;
	bool has_data = pass.found.file_local + pass.found.huge_local + pass.found.file_remote +
				pass.found.huge_remote >
			SLACK_BYTES;

	pause = (has_data ? COUNTING_PAUSE : LOOKING_PAUSE / 4) * took;
	mover->recount_ns =
		pass.has_files ? start + MAX(LOOKING_PAUSE * took, RECOUNT_NS) : UINT64_MAX;
	if (pass.found.stray > SLACK_BYTES && mover->limits.paged) {
		tell(mover, pass.found);
		take_over_files(mover);
		pass = make_pass(mover, false, UINT64_MAX);
	} else if (pass.found.stray > SLACK_BYTES && !is_over(mover)) {
		tell(mover, as_planned(&pass));
		pass = make_pass(mover, true, now_ns() + COUNTING_PAUSE * took);
		pause = pass.found.stray > SLACK_BYTES ? pause : 0;
	}
	if (pass.was_cut)
		mover->recount_ns = 0;
	if (pass.was_cut || is_over(mover))
		return 0;
	tell(mover, pass.found);
	displaced_expire(&mover->displaced);
	return pause;
}

/* The cap may have been lowered, or the job's other memory may have grown meanwhile. */
static bool is_past_cap(struct mover *mover)
{
	uint64_t local = mover->told.huge_local + mover->told.file_local, room;

	if (local <= SLACK_BYTES || mover->told.stray > SLACK_BYTES)
		return false;
	room = read_room(mover);
	local -= mover->limits.ignore_mapped_files ? mover->told.file_local : 0;
	return local > room && local - room > 2 * SLACK_BYTES;
}

static void follow(struct mover *mover)
{
	sigset_t stops = stop_signals();
	uint64_t pause = SHORTEST_PAUSE_NS;

	while (sigtimedwait(&stops, NULL,
			    &(struct timespec){ pause / NS_PER_S, pause % NS_PER_S }) < 0 &&
	       !is_over(mover)) {
		uint64_t start, signature;
		bool changed;

		if (mover->lease->attached)
			inherited_follow(mover->lease, &mover->inheritance);
		start = now_ns();
		signature = mapped_signature(mover->lease->cgroup.s);
		changed = signature != mover->signature || start > mover->recount_ns ||
			  is_past_cap(mover);
		pause = MAX(LOOKING_PAUSE * (now_ns() - start), SHORTEST_PAUSE_NS);
		mover->signature = signature;
		if (changed)
			pause = MAX(settle(mover), SHORTEST_PAUSE_NS);
	}
}

/* It must live to give back, and holds a file open for each that it has moved. */
static void stand_apart(void)
{
	int null = open("/dev/null", O_RDWR);
	struct rlimit files;

	read_as_self();
	setsid();
	prctl(PR_SET_NAME, "tieremu-mover");
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	write_text("/proc/self/oom_score_adj", "-1000");
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static void serve(const struct lease *lease)
{
	struct mover mover = { .lease = lease, .displaced.tiers = &mover.tiers, .last_node = -1 };

	stand_apart();
	if (!lease->identity || chdir("/") || tiers_read(&mover.tiers))
		return;
	/* Whoever has attached a shell may log out, and must not take this along. */
	cgroup_enter("", getpid());
	follow(&mover);
	displaced_restore(&mover.displaced);
	if (lease->own_cgroup)
		drop_remote_cache(lease->cgroup.s, &mover.tiers);
}

pid_t mover_start(const struct lease *lease)
{
	sigset_t all, before;
	pid_t pid;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid = fork();
	if (!pid) {
		serve(lease);
		_exit(0);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return pid < 0 ? fail("cannot start the job's mover: %m; raise the limit on processes")
		       : pid;
}

void mover_stop(pid_t mover)
{
	if (mover > 0 && !kill(mover, SIGTERM))
		waitpid(mover, NULL, 0);
}

// SPDX-License-Identifier: MIT
#include "job/cap.h"

#include <sys/param.h>

#define PAGE_BYTES 4096
/* The local share may be off by so much of the footprint; and for so much of the run, wholly. */
#define SHARE_TOLERANCE 0.02
#define TIME_TOLERANCE 0.1
/* The same below the cap, where each thread may also be a huge page short. */
#define SPILL_TOLERANCE 0.05

static uint64_t excess_bytes(const struct job_view *view)
{
	uint64_t local = view->live ? view->stats.local_bytes : view->stats.peak_local_bytes;
	uint64_t cap = view->highest_cap_bytes;

	return cap != NO_LIMIT && local > cap + cap / 100 + CAP_SLACK_BYTES ? local - cap : 0;
}

/* What was remote while the cap had room for it, if that is past the tolerance. */
static uint64_t spilt_bytes(const struct job_view *view)
{
	const struct job_stats *stats = &view->stats;
	const struct limits *limits = &view->limits;
	uint64_t local = stats->peak_local_bytes + stats->peak_file_local_bytes;
	uint64_t remote = stats->peak_remote_bytes + stats->peak_file_remote_bytes;
	uint64_t cap = MIN(limits->local_bytes, view->last_cap_bytes);
	uint64_t spilt = MIN(remote, cap - MIN(local, cap));

	if (view->live || view->attached || view->placed || limits->paged ||
	    limits->interleave_remote || limits->reserve_bytes)
		return 0;
	return spilt > SPILL_TOLERANCE * stats->peak_with_files_bytes + CAP_SLACK_BYTES ? spilt : 0;
}

static double stray_share(const struct job_view *view)
{
	return view->wall_ns ? (double)view->stats.stray_ns / view->wall_ns : 0;
}

static struct line excess_text(const struct job_view *view)
{
	uint64_t excess = excess_bytes(view);

	return printable(
		path("the cap was passed by %s: %s", size_text(excess).s,
		     view->stats.bypass_pages * PAGE_BYTES > excess / 2
			     ? "--membind, mbind() or a cpuset kept the pages off the remote tier"
			     : "the remote tier was full, or the kernel or the program moved pages")
			.s);
}

static struct line spill_text(const struct job_view *view)
{
	return printable(
		path("%s was remote although no cap was reached: the local tier was full, a cpuset has only part of it, a mapped file was cached remote, or the program chose so",
		     size_text(spilt_bytes(view)).s)
			.s);
}

static struct line stray_text(const struct job_view *view)
{
	return printable(
		path("mapped files or hugetlbfs pages were past the cap for %.0f%% of the run, as they take time to move, or could not; give it a longer input",
		     100 * stray_share(view))
			.s);
}

struct line why_cap_failed(const struct job_view *view)
{
	if (excess_bytes(view) > SHARE_TOLERANCE * footprint_of(&view->limits, &view->stats))
		return excess_text(view);
	if (view->highest_cap_bytes != NO_LIMIT && spilt_bytes(view))
		return spill_text(view);
	return stray_share(view) > TIME_TOLERANCE ? stray_text(view) : (struct line){ "" };
}

void doubt_placement(const struct job_view *view, json_object *warnings)
{
	if (excess_bytes(view))
		add_warning(warnings, "%s", excess_text(view).s);
	if (stray_share(view) > TIME_TOLERANCE)
		add_warning(warnings, "%s", stray_text(view).s);
	if (spilt_bytes(view))
		add_warning(warnings, "%s", spill_text(view).s);
}

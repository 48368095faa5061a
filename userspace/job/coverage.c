// SPDX-License-Identifier: MIT
#include "job/coverage.h"

#include <math.h>

#include "base/units.h"

/* The delay counts as emulated if it is right to within this. */
#define TOLERANCE 0.3
/* The share of the waits that may be in doubt, where they can be wrong by over their number. */
#define DOUBTFUL 0.25
/* Less than this share of the run time is lost in any run's noise. */
#define NEGLIGIBLE 0.02

#define CALIBRATE "calibrate it with 'tieremu selftest --out DIR -- CMD', and add --calibration DIR"

double huge_share(const struct job_stats *stats)
{
	return stats->huge_samples / fmax(stats->samples + stats->huge_samples, 1);
}

double paid_share(const struct job_stats *stats)
{
	double open = (double)stats->unpaid_ns + stats->debt_ns;

	return stats->owed_ns ? fmax(1 - open / stats->owed_ns, 0) : NAN;
}

uint64_t excess_ns(const struct job_stats *stats)
{
	uint64_t spent = stats->delay_ns + stats->overhead_ns + stats->unpaid_ns + stats->debt_ns;

	return spent > stats->owed_ns ? spent - stats->owed_ns : 0;
}

static const char *pagetable_blindness(const struct job_stats *stats)
{
	if (huge_share(stats) > TOLERANCE)
		return "page tables cannot count the accesses to huge pages";
	if (stats->unsensed_ns > TOLERANCE * stats->run_ns)
		return "its processes were too short-lived for page tables, or too many took turns";
	if (stats->saturated_accesses > TOLERANCE * stats->remote_accesses)
		return "its pages are touched more often than page tables can count";
	if (stats->crowded_waits > DOUBTFUL * stats->sensed_waits)
		return "page tables cannot tell how many of its misses overlap";
	if (stats->marginal_waits > TOLERANCE * stats->sensed_waits)
		return "it uses about as much memory as the cache holds, or little more, and page tables cannot tell which accesses miss";
	if (stats->skewed_waits > DOUBTFUL * stats->sensed_waits)
		return "it uses its pages so unevenly that page tables cannot tell which accesses miss";
	if (stats->unlike_ns > stats->run_ns / 2 && stats->owed_ns > NEGLIGIBLE * stats->run_ns)
		return "its threads ran unlike code, and page tables cannot tell whose an access was";
	return NULL;
}

static const char *blindness(const struct job_stats *stats, enum sensor sensor)
{
	uint64_t remote = stats->peak_remote_bytes + stats->peak_file_remote_bytes;

	/* A job that was made through configfs has nobody to count its hugetlbfs pages. */
	if (!remote && !stats->huge_samples)
		return NULL;
	if (sensor == SENSOR_PAGETABLE || stats->fallback_ns > TOLERANCE * stats->run_ns)
		return pagetable_blindness(stats);
	/* Even clearing and filling its pages takes lines. */
	if (!stats->link_bytes && remote > 16 * MIB)
		return "the counters saw nothing come from the remote tier";
	if (stats->crowded_waits > DOUBTFUL * stats->sensed_waits &&
	    stats->owed_ns > NEGLIGIBLE * stats->run_ns)
		return "this CPU counts no stalls, so it cannot tell how many of the misses overlap";
	return NULL;
}

struct line why_not_emulated(const struct job_stats *stats, enum sensor sensor,
			     enum calibrated calibrated)
{
	const char *blind = calibrated ? NULL : blindness(stats, sensor);

	if (calibrated && stats->fallback_ns > TOLERANCE * stats->run_ns)
		return printable(
			"the calibration is of the pmu sensor, whose counters were taken; end perf or PCM, and run it again");
	if (calibrated == CALIBRATED_BY_SENSOR && sensor == SENSOR_PAGETABLE &&
	    huge_share(stats) > TOLERANCE)
		return printable(
			"it got huge pages, which page tables cannot count and its calibration did not get; make the calibration again");
	if (blind)
		return printable(path("%s; " CALIBRATE, blind).s);
	if (paid_share(stats) < 1 - TOLERANCE &&
	    stats->unpaid_ns + stats->debt_ns > NEGLIGIBLE * stats->run_ns)
		return printable(
			path("only %.0f%% of the delay was paid, since the threads were short-lived or mostly in the kernel, or the slowdown is too great; give it a longer input, or a lower latency",
			     100 * paid_share(stats))
				.s);
	return (struct line){ "" };
}

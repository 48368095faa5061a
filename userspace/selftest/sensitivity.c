// SPDX-License-Identifier: MIT
#include "selftest/sensitivity.h"

#include <math.h>

#include "base/units.h"
#include "job/coverage.h"

/* Tiers that differ by less of the local latency are one memory. */
#define LEAST_GAP 0.05
/* Of a run's memory, what may lie in the other tier. */
#define STRAY_SHARE 0.05
/* From this share of its peak on, a link's queues add about as much as the sockets differ by. */
#define BUSY_LINK 0.8
/* A sensor that covers the program is better than a calibration that is less sure than this. */
#define SENSOR_ERROR 0.5
/* How far off the page tables' count is, for most programs that they cover. */
#define PAGETABLE_ERROR 0.3
#define NARROW_ENOUGH 0.2
/* Less of its CPU time is within any machine's noise. */
#define LEAST_ADDED 0.01

/* A time, and the half-width of its 95% interval. */
struct estimate {
	double s;
	double error_s;
};

bool sockets_differ(const struct socket_runs *runs)
{
	return runs->gap_ns.low > LEAST_GAP * runs->local_ns;
}

static int rounds_of(const struct socket_runs *runs, enum way way)
{
	return way == WAY_EMULATED ? runs->nr_emulated : runs->nr_rounds;
}

static double inserted_s(const struct timed_run *run)
{
	return (run->stats.delay_ns + run->stats.overhead_ns + run->stats.link_wait_ns) / 1e9;
}

/* While a link is modelled, the module times every job, and so the real runs too. */
static double own_cpu_s(const struct timed_run *run)
{
	return run->cpu_s - inserted_s(run);
}

static double own_wall_s(const struct timed_run *run)
{
	return run->wall_s * (1 - inserted_s(run) / fmax(run->wall_s, run->cpu_s));
}

struct interval slowdown_of(const struct socket_runs *runs, enum way way)
{
	double logs[MAX_ROUNDS];
	struct interval mean;

	for (int i = 0; i < rounds_of(runs, way); i++) {
		const struct timed_run *run = &runs->rounds[i][way];

		logs[i] = log((way == WAY_EMULATED ? run->wall_s : own_wall_s(run)) /
			      own_wall_s(&runs->rounds[i][WAY_LOCAL]));
	}
	mean = trimmed_mean_interval(logs, rounds_of(runs, way));
	return (struct interval){ exp(mean.middle), exp(mean.low), exp(mean.high) };
}

/* Of the CPU time that @way adds, without what the module put in. Sleep and I/O are not in it. */
static struct interval added_s(const struct socket_runs *runs, enum way way)
{
	double added[MAX_ROUNDS];

	for (int i = 0; i < rounds_of(runs, way); i++)
		added[i] =
			own_cpu_s(&runs->rounds[i][way]) - own_cpu_s(&runs->rounds[i][WAY_LOCAL]);
	return trimmed_mean_interval(added, rounds_of(runs, way));
}

static double mean_of(const struct socket_runs *runs, enum way way,
		      double (*figure)(const struct timed_run *run))
{
	double sum = 0;

	for (int i = 0; i < rounds_of(runs, way); i++)
		sum += figure(&runs->rounds[i][way]);
	return sum / rounds_of(runs, way);
}

/*
 * Threads that spin while they wait for a slowed one take CPU time too, and would be slowed twice.
 * The emulated runs show by how much, as far as that is beyond their noise.
 */
static double spin_factor(const struct socket_runs *runs)
{
	return 1 +
	       fmax(added_s(runs, WAY_EMULATED).low / mean_of(runs, WAY_EMULATED, inserted_s), 0);
}

static bool strays(uint64_t bytes, const struct timed_run *run)
{
	return bytes > STRAY_SHARE * run->stats.peak_bytes + MIB;
}

static int check_runs(const struct socket_runs *runs)
{
	const struct timed_run *first = runs->rounds[0];
	double bytes_per_s = runs->sensed.stats.link_bytes / mean_of(runs, WAY_REMOTE, own_wall_s);

	if (!sockets_differ(runs))
		return fail(
			"the tiers' latencies differ by less than the noise, so the remote one is no far socket");
	if (strays(first[WAY_LOCAL].stats.peak_remote_bytes, &first[WAY_LOCAL]) ||
	    strays(first[WAY_REMOTE].stats.peak_local_bytes, &first[WAY_REMOTE]))
		return fail(
			"its memory did not all go to one tier, since it does not fit or binds its own; give it a smaller input, and no numactl");
	if (bytes_per_s > BUSY_LINK * runs->peak_bytes_per_s)
		return fail(
			"the far socket ran out of bandwidth, at %s of its %s; give it fewer CPUs",
			rate_text(bytes_per_s).s, rate_text(runs->peak_bytes_per_s).s);
	if (slowdown_of(runs, WAY_REMOTE).low > 1 + runs->gap_ns.high / runs->local_ns)
		return fail(
			"it slowed by more than the latency grew, so the far socket ran out of bandwidth; give it fewer CPUs");
	return 0;
}

static double half_width(struct interval interval)
{
	return (interval.high - interval.low) / 2;
}

static struct estimate added_by_time(const struct socket_runs *runs)
{
	struct interval added = added_s(runs, WAY_REMOTE);
	double spin = spin_factor(runs);

	return (struct estimate){ added.middle / spin, half_width(added) / spin };
}

static double stall_s(const struct timed_run *run)
{
	return run->stall_cycles / run->cycles * run->user_s;
}

static struct estimate added_by_stalls(const struct socket_runs *runs)
{
	double added[MAX_ROUNDS];
	struct interval mean;

	for (int i = 0; i < runs->nr_rounds; i++)
		added[i] = stall_s(&runs->rounds[i][WAY_REMOTE]) -
			   stall_s(&runs->rounds[i][WAY_LOCAL]);
	mean = trimmed_mean_interval(added, runs->nr_rounds);
	return (struct estimate){ mean.middle, hypot(half_width(mean), STALL_ERROR * mean.middle) };
}

/*
 * Counts are far steadier than times, so each is weighed by how sure it is. But they can be far off
 * with no sign of it. So they move the estimate only within the interval of the times, and ever
 * less once the two are too far apart for chance.
 */
static struct estimate steadied(struct estimate timed, struct estimate counted)
{
	double both = hypot(timed.error_s, counted.error_s), apart_s = counted.s - timed.s;
	double move_s = fmin(pow(timed.error_s / both, 2) * fabs(apart_s), timed.error_s);

	if (!(both > 0) || isnan(apart_s))
		return timed;
	move_s *= fmin(2 * both / fabs(apart_s), 1);
	return (struct estimate){ timed.s + copysign(move_s, apart_s),
				  fabs(apart_s) < both ? timed.error_s * counted.error_s / both
						       : timed.error_s };
}

static struct estimate added_by_page_tables(const struct socket_runs *runs)
{
	double sensed_s = runs->sensed.stats.sensed_waits * runs->gap_ns.middle / 1e9;

	return (struct estimate){ sensed_s, PAGETABLE_ERROR * sensed_s };
}

/* Which part of a program gets huge pages changes from run to run, and so does the sensor's count.
 */
static bool gets_huge_pages(const struct socket_runs *runs)
{
	double most = huge_share(&runs->sensed.stats);

	for (int i = 0; i < runs->nr_emulated; i++)
		most = fmax(most, huge_share(&runs->rounds[i][WAY_EMULATED].stats));
	return most > STRAY_SHARE;
}

/*
 * The waits that the sensor saw are scaled to the true ones. Far more than it saw would fall on the
 * few moments that it did see, so the rest follow run time.
 */
static void share_out(const struct socket_runs *runs, bool covered,
		      struct delay_calibration *calibration)
{
	double most = runs->sensor == SENSOR_PMU ? 4 : gets_huge_pages(runs) ? 0 : covered ? 2 : 1;
	double sensed = runs->sensed.stats.sensed_waits;
	double scale = fmin(calibration->waits / sensed, most);

	calibration->wait_percent = lround(100 * scale);
	calibration->blind_waits_per_s = lround((calibration->waits - scale * sensed) /
						mean_of(runs, WAY_REMOTE, own_cpu_s));
}

static double relative_error(const struct socket_runs *runs, struct estimate added)
{
	return hypot(added.error_s / added.s, half_width(runs->gap_ns) / runs->gap_ns.middle);
}

struct delay_calibration calibration_of(const struct socket_runs *runs)
{
	struct delay_calibration calibration = { .error = NAN, .waits = NAN };
	bool covered = !why_not_emulated(&runs->sensed.stats, runs->sensor, UNCALIBRATED).s[0];
	struct estimate added;
	double least_s;
	bool measured;

	if (check_runs(runs)) {
		calibration.reason = printable(last_error());
		return calibration;
	}
	added = steadied(added_by_time(runs), added_by_stalls(runs));
	least_s = LEAST_ADDED * mean_of(runs, WAY_LOCAL, own_cpu_s);
	measured = added.s > least_s && relative_error(runs, added) < (covered ? SENSOR_ERROR : 1);
	if (measured && covered && runs->sensor == SENSOR_PAGETABLE)
		added = steadied(added, added_by_page_tables(runs));
	calibration.too_noisy =
		added.error_s > NARROW_ENOUGH * added.s && added.s + added.error_s > least_s;
	if (!measured) {
		calibration.reason = printable(
			"its times on the two sockets differ by less than the noise allows to measure; raise --repeat, or give it a longer input");
		return calibration;
	}
	calibration.error = fmin(relative_error(runs, added), 1);
	calibration.usable = true;
	calibration.waits = 1e9 * added.s / runs->gap_ns.middle;
	share_out(runs, covered, &calibration);
	return calibration;
}

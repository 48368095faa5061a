// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/load.h"
#include "lbench/peak.h"
#include "lbench/stop.h"
#include "lbench/traffic.h"

#define THREAD_WINDOW_NS (300 * NS_PER_MS)
#define WINDOW_NS NS_PER_S
#define LINK_INTERVAL_NS (100 * NS_PER_MS)
/* At half the peak rate, counters outside this range are counting something else. */
#define MID_LOI_MIN 25
#define MID_LOI_MAX 75

struct sample {
	double bytes_per_s;
	/* NAN unless @link has figures for the whole window. */
	double link_per_s;
	struct link_totals link;
};

static double link_rate(const struct link_totals *totals)
{
	double count = totals->tool == LINK_PCM_NUMA ? totals->remote_accesses
						     : link_payload_bytes(totals);

	return totals->partial ? NAN : count / totals->covered_s;
}

/* The traffic flows before the collector starts and after it ends, so every sample is of it. */
static int sample_traffic(const struct traffic_plan *plan, const struct link_request *request,
			  uint64_t window_ns, struct sample *sample)
{
	struct traffic *traffic = traffic_start(plan);
	struct traffic_count before, after;
	struct link_capture *capture;

	if (!traffic)
		return -1;
	capture = link_start(request);
	if (!capture)
		link_totals_missing(&sample->link, last_error());
	before = traffic_so_far(traffic);
	traffic_wait(traffic, window_ns);
	after = traffic_so_far(traffic);
	if (capture)
		link_stop(capture, &sample->link);
	traffic_stop(traffic);

	sample->bytes_per_s = traffic_rate(
		(struct traffic_count){ after.bytes - before.bytes, after.ns - before.ns });
	sample->link_per_s = link_rate(&sample->link);
	if (stop_requested())
		return fail("a signal ended the calibration, and nothing was saved; run it again");
	return sample->bytes_per_s ? 0 : fail("the threads got no CPU time; try on idle CPUs");
}

static int take_sample(const struct traffic_plan *plan, enum link_tool tool, uint64_t window_ns,
		       struct sample *sample)
{
	struct link_request request = {
		.tool = tool,
		.interval_ns = LINK_INTERVAL_NS,
		.near_cpu = idset_next(&plan->cpus, -1),
		.data_fd = memfd_create("link", MFD_CLOEXEC),
		.log_fd = memfd_create("link log", MFD_CLOEXEC),
	};
	int result;

	if (request.data_fd < 0 || request.log_fd < 0)
		result = fail("cannot make the collector's files: %m");
	else
		result = sample_traffic(plan, &request, window_ns, sample);
	close(request.data_fd);
	close(request.log_fd);
	return result;
}

/* Fails, with the reason, unless the counters rose and fell with lbench's traffic. */
static int use_counters(struct calibration *calibration, const struct sample *peak,
			const struct sample *mid)
{
	const char *name = link_tool_name(peak->link.tool);
	double loi = 100 * mid->link_per_s / peak->link_per_s;

	if (isnan(mid->link_per_s))
		return fail("%s", mid->link.reason);
	if (!(loi >= MID_LOI_MIN && loi <= MID_LOI_MAX) || mid->bytes_per_s >= peak->bytes_per_s)
		return fail(
			"the counts of %s did not follow lbench's traffic; check that node %s is across the link and that the machine is idle",
			name, idset_text(&calibration->nodes).s);
	calibration->tool = peak->link.tool;
	calibration->peak_link_per_s = peak->link_per_s;
	calibration->mid_bytes_per_s = mid->bytes_per_s;
	calibration->mid_loi = loi;
	snprintf(calibration->reason, sizeof(calibration->reason), "%s", peak->link.reason);
	return 0;
}

int peak_measure(struct calibration *calibration, const struct array *array, enum link_tool tool)
{
	struct traffic_plan plan = {
		.array = array,
		.kernel = kernel_choose(KERNEL_AUTO),
		.loop = LOOP_AUTO,
		.flops = 1,
		.threads = 1,
		.cpus = calibration->cpus,
	};
	struct load_mark start = load_mark();
	struct sample thread, peak, mid;

	if (take_sample(&plan, LINK_NONE, THREAD_WINDOW_NS, &thread))
		return -1;
	plan.threads = idset_count(&plan.cpus);
	if (take_sample(&plan, tool, WINDOW_NS, &peak))
		return -1;
	calibration->busy = was_busy_since(start);
	if (calibration->busy)
		warning("others were using the machine, so the peak is likely too low, and --loi will measure it again; run 'lbench calibrate' when it is idle");
	calibration->thread_bytes_per_s = thread.bytes_per_s;
	calibration->peak_bytes_per_s = peak.bytes_per_s;
	calibration->mid_bytes_per_s = peak.bytes_per_s / 2;
	calibration->mid_loi = 50;
	snprintf(calibration->reason, sizeof(calibration->reason), "%s", peak.link.reason);
	if (isnan(peak.link_per_s))
		return 0;

	plan.bytes_per_s = calibration->mid_bytes_per_s;
	if (take_sample(&plan, peak.link.tool, WINDOW_NS, &mid))
		return -1;
	if (use_counters(calibration, &peak, &mid))
		snprintf(calibration->reason, sizeof(calibration->reason), "%s", last_error());
	return 0;
}

// SPDX-License-Identifier: MIT
#include "cli/measured_tier.h"

#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/load.h"
#include "machine/machine.h"
#include "result/heading.h"

/* A curve's loads rise and its latencies do not fall, whatever the noise did. */
static void add_point(struct curve *curve, double load_percent, double added_ns)
{
	uint64_t last_load = curve->count ? curve->points[curve->count - 1].load_percent : 0;
	uint64_t last_ns = curve->count ? curve->points[curve->count - 1].added_ns : 0;
	uint64_t load = fmin(round(load_percent), 100);
	uint64_t ns = fmin(fmax(round(added_ns), last_ns), MAX_LATENCY_NS);

	if (load > last_load)
		curve->points[curve->count++] = (struct curve_point){ load, ns, ns };
}

struct tier_file tier_of_measurement(const struct loaded_latency *found)
{
	struct tier_file tier = { .latency_ns = round(found->idle_ns) };

	_Static_assert(LOAD_STEPS <= MAX_CURVE_POINTS, "each step may give a point");
	if (!found->saturated)
		return tier;
	tier.bytes_per_s = 1e5 * round(found->peak_bytes_per_s / 1e5);
	tier.peaks = (struct peaks){
		1, { { 50, fmin(found->mixed_bytes_per_s, 2.0 * tier.bytes_per_s) } }
	};
	for (int i = 0; i < LOAD_STEPS; i++)
		add_point(&tier.curve, 100 * found->steps[i].bytes_per_s / found->peak_bytes_per_s,
			  found->steps[i].ns - found->idle_ns);
	return tier;
}

int measured_tier_check(const char *file)
{
	struct path copy = path("%s", file);
	struct stat unused;

	if (!lstat(file, &unused))
		return fail("%s exists; name a new file, or remove it", file);
	if (access(dirname(copy.s), W_OK | X_OK))
		return fail("cannot write %s: %m; choose another --out", file);
	return 0;
}

static void print_tier(FILE *out, const struct tier_file *tier, const struct idset *cpus,
		       const struct idset *nodes)
{
	const struct curve *curve = &tier->curve;
	time_t now = time(NULL);
	char date[16];

	strftime(date, sizeof(date), "%F", gmtime(&now));
	if (machine_is_emulated())
		fprintf(out, "# %s\n", EMULATED_NOTE);
	fprintf(out, "[tier]\nlatency = %" PRIu64 "ns\n", tier->latency_ns);
	if (tier->bytes_per_s)
		fprintf(out, "bandwidth = %.1fMB/s\n", tier->bytes_per_s / 1e6);
	for (uint64_t i = 0; i < curve->count; i++)
		fprintf(out, "%s%" PRIu64 "%%:+%" PRIu64 "ns%s",
			i ? " " : "curve = ", curve->points[i].load_percent,
			curve->points[i].added_ns, i + 1 < curve->count ? "," : "\n");
	if (tier->peaks.count)
		fprintf(out, "peaks = %" PRIu64 "%%:%.1fMB/s\n", tier->peaks.points[0].read_percent,
			tier->peaks.points[0].bytes_per_s / 1e6);
	fprintf(out, "source = tieremu measure on %s, of node %s from %d CPUs of %s\n", date,
		idset_text(nodes).s, idset_count(cpus), cpu_brand().s);
}

int measured_tier_write(const char *file, const struct idset *cpus, const struct idset *nodes)
{
	struct load_mark start = load_mark();
	struct loaded_latency found;
	struct tier_file tier;
	FILE *out;

	if (measure_loaded_latency(cpus, nodes, &found))
		return -1;
	if (was_busy_since(start))
		return fail(
			"others were using the machine, so no tier file was written; measure when it is idle");
	tier = tier_of_measurement(&found);
	out = fopen(file, "wxe");
	if (!out)
		return fail("cannot write %s: %m; choose another --out", file);
	print_tier(out, &tier, cpus, nodes);
	if (fclose(out)) {
		record_error("cannot write %s: %m; choose another --out", file);
		unlink(file);
		return -1;
	}
	if (!found.saturated)
		warning("%s has only the latency: CPUs %s read %s, and more of them would read more; give more --cpus",
			file, idset_text(cpus).s, rate_text(found.peak_bytes_per_s).s);
	return 0;
}

// SPDX-License-Identifier: MIT
#include "job/link_verdict.h"

#include <math.h>

#include "base/units.h"

/* Unknown writes may add so much to the link's load, and the job wait for so much of its time. */
#define HARMLESS_LOAD 0.1
#define HARMLESS_WAIT 0.05

uint64_t link_written_bytes(const struct job_stats *stats)
{
	return stats->link_write_bytes + stats->pool_write_bytes;
}

bool mix_is_unknown(const struct job_stats *stats)
{
	return stats->unknown_mix_bytes > stats->link_bytes / 2;
}

/* At worst, each line that it read was written back. */
static bool writes_could_matter(const struct link_model *link, const struct job_stats *stats,
				double seconds)
{
	double worst = link_model_read_rate(link, 50), alone = link->bytes_per_s;
	double load = stats->unknown_mix_bytes / seconds * (1 / worst - 1 / alone);
	double wait = (alone / worst - 1) * stats->link_wait_ns /
		      fmax(stats->run_ns + stats->delay_ns + stats->link_wait_ns, 1);

	return load > HARMLESS_LOAD || (mix_is_unknown(stats) && wait > HARMLESS_WAIT);
}

struct path why_link_not_emulated(const struct link_model *link, const struct job_stats *stats,
				  double seconds)
{
	unsigned int reads = mix_read_percent(stats->link_bytes, stats->link_write_bytes);
	double rate = link_model_read_rate(link, reads);

	if (link->bytes_per_s == NO_LIMIT)
		return (struct path){ "" };
	/* A thread runs a little between two spins. A second's worth may be left in its queue. */
	if (stats->link_bytes > 1.1 * rate * (seconds + 1))
		return path(
			"the job took %s from a link of %s: its threads cannot be slowed so much, and it ran too fast; model a wider link",
			rate_text(stats->link_bytes / seconds).s, rate_text(rate).s);
	if (stats->unheld_write_ns > HARMLESS_WAIT * seconds * NS_PER_S)
		return path(
			"more was written without being read, as by non-temporal stores or a device, than a link of %s carries; only reads wait for it, so the job may have run %s too fast; stop other writers, or model a wider link",
			rate_text(link->bytes_per_s).s, time_text(stats->unheld_write_ns).s);
	if (writes_could_matter(link, stats, seconds))
		return path(
			"this link is slower with writes, and how much the job writes is unknown: there are no link counters, or other traffic hid it. So it may have run too fast; give its share of reads, as in --reads 2:1");
	return (struct path){ "" };
}

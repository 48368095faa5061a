// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/limit_flags.h"
#include "cli/measured_tier.h"
#include "cli/verbs.h"
#include "patterns/speed.h"
#include "result/heading.h"

struct speeds {
	const char *tier;
	const struct idset *nodes;
	double latency_ns;
	double one_thread_bytes_per_s;
	double bytes_per_s;
};

static int measure_tier(const struct idset *cpus, struct speeds *speeds)
{
	struct idset first = idset_of(idset_next(cpus, -1));

	return measure_latency(&first, speeds->nodes, &speeds->latency_ns) ?:
	       measure_bandwidth(&first, speeds->nodes, &speeds->one_thread_bytes_per_s) ?:
	       measure_bandwidth(cpus, speeds->nodes, &speeds->bytes_per_s);
}

static void print_json(const struct idset *cpus, const struct speeds *speeds, size_t count)
{
	json_object *result = json_object_new_object();

	json_put_text(result, "note", machine_is_emulated() ? EMULATED_NOTE : NULL);
	json_put_text(result, "basis", "timed");
	json_put_idset(result, "cpus", cpus);
	for (size_t i = 0; i < count; i++) {
		json_object *tier = json_put_object(result, speeds[i].tier);

		json_put_idset(tier, "nodes", speeds[i].nodes);
		json_put_double(tier, "latency_ns", speeds[i].latency_ns);
		json_put_u64(tier, "one_thread_bytes_per_s", speeds[i].one_thread_bytes_per_s);
		json_put_u64(tier, "bytes_per_s", speeds[i].bytes_per_s);
	}
	json_print_and_free(result);
}

static void print_table(const struct idset *cpus, const struct speeds *speeds, size_t count)
{
	if (machine_is_emulated())
		puts(EMULATED_NOTE);
	printf("%-8s%-8s%-12s%-18striad, CPUs %s\n", "tier", "node", "latency", "triad, 1 thread",
	       idset_text(cpus).s);
	for (size_t i = 0; i < count; i++)
		printf("%-8s%-8s%-12s%-18s%s\n", speeds[i].tier, idset_text(speeds[i].nodes).s,
		       time_text(speeds[i].latency_ns).s,
		       rate_text(speeds[i].one_thread_bytes_per_s).s,
		       rate_text(speeds[i].bytes_per_s).s);
}

int cmd_measure(int argc, char **argv)
{
	struct tier_plan plan = { .remote_cpus = REMOTE_CPUS_KEEP };
	struct speeds speeds[] = {
		{ .tier = "local", .nodes = &plan.tiers.local_nodes },
		{ .tier = "remote", .nodes = &plan.tiers.remote_nodes },
	};
	struct idset cpus = { 0 };
	const char *out = NULL;
	bool as_json = false;
	const struct flag flags[] = {
		FLAG("cpus", "LIST", flag_list, &cpus,
		     "measure from these (default: all local ones)"),
		FLAG("out", "FILE", flag_text, &out,
		     "write a tier file for the remote tier, with its curve"),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu measure", "[FLAGS]",
		"Times a load from each tier, and STREAM triad on it. Before 'up', it times the\n"
		"tiers that 'up' would make.",
		flags, 0
	};

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	if ((tiers_read(&plan.tiers) && plan_tiers(&plan)) ||
	    check_local_cpus("--cpus", &cpus, &plan.tiers) || (out && measured_tier_check(out)))
		return report_error(EXIT_FAILURE);
	if (!idset_count(&cpus))
		cpus = plan.tiers.local_cpus;
	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++)
		if (measure_tier(&cpus, &speeds[i]))
			return report_error(EXIT_FAILURE);
	(as_json ? print_json : print_table)(&cpus, speeds, ARRAY_SIZE(speeds));
	if (out && measured_tier_write(out, &cpus, &plan.tiers.remote_nodes))
		return report_error(EXIT_FAILURE);
	return EXIT_SUCCESS;
}

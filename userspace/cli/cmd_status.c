// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "cli/verbs.h"
#include "job/describe.h"
#include "machine/lease.h"
#include "machine/machine.h"

static const char *state_of(const char *name, const char *cgroup, const struct job_stats *stats)
{
	struct lease lease;

	lease_read(name, &lease);
	if (lease.for_run && !lease_is_held(&lease))
		return "abandoned";
	if (!cgroup[0])
		return "not started";
	return stats->running ? "running" : "cgroup removed";
}

/* Adds to @jobs, or prints if that is NULL. A job that has just ended is left out. */
static void show_job(const char *name, json_object *jobs)
{
	struct job_view view = { 0 };
	struct path cgroup;
	const char *state;

	if (job_read_limits(name, &view.limits) || job_read_stats(name, &view.stats) ||
	    job_read_cgroup(name, &cgroup))
		return;
	view.highest_cap_bytes = view.limits.local_bytes;
	view.sensor = job_sensor(name);
	view.live = true;
	state = state_of(name, cgroup.s, &view.stats);
	if (jobs) {
		json_object *job = json_append_object(jobs);

		json_put_text(job, "name", name);
		json_put_text(job, "state", state);
		json_put_text(job, "cgroup", cgroup.s);
		limits_to_json(&view.limits, json_put_object(job, "settings"));
		job_to_json(&view, job);
	} else {
		printf("\njob %s: %s, cgroup %s\n", printable(name).s, state,
		       cgroup.s[0] ? printable(cgroup.s).s : "not set");
		print_job(stdout, &view);
		print_job_warnings(stdout, &view);
	}
}

static void show_jobs(json_object *jobs)
{
	glob_t names OWNED_GLOB = { 0 };

	job_list(&names);
	for (size_t i = 0; i < names.gl_pathc; i++)
		show_job(names.gl_pathv[i], jobs);
	if (!jobs && !names.gl_pathc)
		puts("There are no jobs.");
}

static void print_tier(const char *label, const struct idset *nodes)
{
	struct idset cpus = cpus_of_nodes(nodes);

	printf("%-7s node %s, %s free of %s, %s%s\n", label, idset_text(nodes).s,
	       size_text(memory_of_nodes(nodes, "MemFree")).s,
	       size_text(memory_of_nodes(nodes, "MemTotal")).s,
	       idset_count(&cpus) ? "CPUs " : "no CPUs", idset_text(&cpus).s);
}

static void put_link(const struct link_model *link, const struct link_load *load,
		     json_object *object)
{
	link_model_to_json(link, object);
	json_put_u64(object, "load_percent", load->carried);
	json_put_u64(object, "offered_percent", load->offered);
	json_put_u64(object, "added_ns", load->added_ns);
	json_put_u64(object, "read_percent", load->read_percent);
}

int cmd_status(int argc, char **argv)
{
	bool as_json = false, up;
	const struct flag flags[] = {
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu status", "[--json]",
		"Shows the tiers, and for each job what was asked beside what was achieved.", flags,
		0
	};
	struct link_model link;
	struct link_load load;
	struct tiers tiers;
	struct waste waste;

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	up = !tiers_read(&tiers) && !waste_read(&waste) && !link_model_read(&link, &load);

	if (as_json) {
		json_object *status = json_object_new_object(), *jobs;

		json_put_bool(status, "up", up);
		if (up) {
			machine_to_json(&tiers, json_put_object(status, "machine"));
			waste_to_json(&waste, json_put_object(status, "waste"));
			put_link(&link, &load, json_put_object(status, "modelled_link"));
		}
		jobs = json_put_array(status, "jobs");
		show_jobs(jobs);
		json_print_and_free(status);
	} else if (up) {
		print_tier("local", &tiers.local_nodes);
		print_tier("remote", &tiers.remote_nodes);
		printf("native remote latency %s, %s sensor\n", time_text(native_latency_ns()).s,
		       sensor_name(sensor_default()));
		print_link(stdout, &link, &load);
		print_waste(stdout, &waste);
		show_jobs(NULL);
	} else {
		puts(journal_length() ? "tieremu is half down; finish with 'sudo tieremu down'."
				      : "tieremu is down; 'sudo tieremu up' makes a remote tier.");
	}
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/change.h"
#include "cli/run_attach.h"
#include "cli/verbs.h"
#include "machine/attach.h"
#include "machine/cgroup.h"
#include "machine/journal.h"
#include "machine/process.h"
#include "machine/rights.h"
#include "mapped/inherited.h"
#include "mapped/mover.h"

static int attach(struct run *run, const struct run_flags *flags, struct shrinkage *shrinkage)
{
	struct job_request *request = &run->request;
	struct lease lease = { .cpus = request->cpus,
			       .sensor = flags->sensor,
			       .owner = sudo_caller() };
	int result;

	snprintf(lease.name, sizeof(lease.name), "%s", flags->name);
	if (need_root("attach") || tiers_read(&run->tiers) || cgroup_check() ||
	    check_local_cpus("--cpus", &lease.cpus, &run->tiers) ||
	    limits_apply(&flags->limits, &run->tiers, &request->limits) ||
	    link_flags_for_job(&flags->limits.link, &lease.link) ||
	    apply_fine_delay(flags, (enum sensor)flags->sensor ?: sensor_for_link(&lease.link),
			     &request->limits) ||
	    (flags->fine_delay && need_node_wide(FINE_DELAY_PART)) || state_lock())
		return -1;
	result = attach_begin(&lease, request->pid, request->cgroup.s, &request->limits);
	state_unlock();
	if (result)
		return -1;
	if (flags->cgroup)
		warn_of_remote_cpus(lease.cgroup.s, &run->tiers);
	if (inherited_shrink(&lease, shrinkage) || lease_check_current(&lease) ||
	    job_reset_peaks(lease.name) || mover_start(&lease) < 0)
		return attach_abort(&lease);
	return 0;
}

static int record(struct run *run, struct run_flags *flags)
{
	int status;

	if (attach_name_command(run, flags) || run_prepare(run, flags, run->command))
		return report_error(EXIT_FAILURE);
	status = run_job(run);
	if (run->finished)
		status = run_report(run, status);
	run_release(run);
	return status == EXIT_RUN_FAILED ? EXIT_FAILURE : status;
}

static int check_usage(struct run *run, struct run_flags *flags)
{
	if ((!flags->name && !run->out) || !flags->pid == !flags->cgroup)
		return fail(
			"give --name or --out, and either --pid or --cgroup; see 'tieremu attach --help'");
	if (run->duration_ns && !run->out)
		return fail("--duration is that of a record; add --out DIR");
	if (flags->name && job_check_name(flags->name))
		return -1;
	return limits_check(&flags->limits, UINT64_MAX, false) ?: attach_check(run, flags);
}

int cmd_attach(int argc, char **argv)
{
	struct run run = NEW_RUN;
	struct run_flags given = NEW_RUN_FLAGS;
	const struct flag flags[] = {
		FLAG("name", "NAME", flag_text, &given.name, "the job's name"),
		ATTACH_FLAGS(&run, &given),
		LIMIT_FLAGS(&given.limits, "SIZE|DIR"),
		FINE_DELAY_FLAG(&given),
		FLAG("cpus", "LIST", flag_list, &run.request.cpus,
		     "with --pid, the CPUs to use (default: its local ones)"),
		FLAG("sensor", SENSOR_CHOICES, flag_choice, &given.sensor,
		     "what counts its remote accesses (default: as 'up' chose)"),
		FLAG("out", "DIR", flag_text, &run.out,
		     "stay, write a result folder, and detach at the end"),
		FLAG("json", NULL, flag_switch, &run.as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu attach", "(--name NAME | --out DIR) (--pid PID | --cgroup PATH) [FLAGS]",
		"Limits a running service, shell, container or batch job, until 'tieremu detach NAME'.\n"
		"What it holds beyond the cap moves to the remote tier. For interference beside it, run\n"
		"'scripts/interfere LOI' on other CPUs.",
		flags, 0
	};
	struct shrinkage shrinkage;
	json_object *json = NULL;

	if (parse_flags(&usage, argc, argv) < 0 || check_usage(&run, &given))
		return report_error(EXIT_USAGE);
	if (run.out)
		return record(&run, &given);
	if (attach(&run, &given, &shrinkage))
		return report_error(EXIT_FAILURE);
	if (run.as_json) {
		json = json_object_new_object();
		json_put_u64(json, "inherited_bytes", job_inherited_bytes(given.name));
	}
	return finish_change(given.name, &shrinkage, json);
}

// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/error.h"
#include "cli/change.h"
#include "cli/limit_flags.h"
#include "cli/verbs.h"
#include "machine/cgroup.h"
#include "machine/journal.h"
#include "machine/lease.h"
#include "machine/process.h"
#include "machine/shares.h"
#include "mapped/inherited.h"

/* A running job cannot change its sensor. */
static int check_sensor(const char *name, const struct link_model *link)
{
	if (!link->bytes_per_s || link->bytes_per_s == NO_LIMIT || job_is_paged(name) ||
	    job_sensor(name) != SENSOR_PMU || counters_can_load_link())
		return 0;
	return fail(
		"the counters of '%s' miss most of a stream, so they cannot load a modelled link; start it again with the link, or with --sensor pagetable",
		name);
}

static int change_job(const char *name, const struct limit_flags *asked, const struct idset *cpus,
		      struct shrinkage *shrinkage)
{
	bool new_paged_cap = asked->paged && asked->local.given;
	struct link_model link;
	struct path cgroup;
	struct limits limits;
	struct lease lease;
	struct tiers tiers;

	if (tiers_read(&tiers) || state_lock() || job_need(name) ||
	    job_read_limits(name, &limits) || limits_check(asked, limits.footprint_bytes, false) ||
	    limits_apply(asked, &tiers, &limits) || check_local_cpus("--cpus", cpus, &tiers))
		return -1;
	if (asked->paged && (asked->local.given || asked->footprint.bytes) &&
	    (job_read_cgroup(name, &cgroup) || shares_check_change(name, &limits, &tiers)))
		return -1;
	lease_read(name, &lease);
	if (lease_need_owner(&lease))
		return -1;
	if (job_is_tiered(name) && asked->local.given)
		return fail("the cap of '%s' is fixed under --policy kernel; run it again", name);
	if (lease.by_waste && asked->local.given)
		return fail("'%s' is capped by waste; change that with 'tieremu waste --leave'",
			    name);
	if (idset_count(cpus) && !lease.own_cgroup)
		return fail("the cgroup of '%s' is not tieremu's; set its cpuset.cpus yourself",
			    name);
	if (idset_count(cpus) && lease_check_cpus(&lease, cpus, &tiers))
		return -1;
	if (link_flags_for_job(&asked->link, &link) || check_sensor(name, &link) ||
	    link_model_set_for_job(&link, name))
		return -1;
	/* The module looks for new CPUs, to take their counters, as the limits are written. */
	if (idset_count(cpus) &&
	    write_text(cgroup_file(lease.cgroup.s, "cpuset.cpus").s, "%s", idset_text(cpus).s))
		return -1;
	if (job_write_limits(name, &limits) ||
	    (new_paged_cap && job_write_paged_cap(cgroup.s, &limits)))
		return -1;
	state_unlock();
	return inherited_shrink(&lease, shrinkage);
}

int cmd_set(int argc, char **argv)
{
	struct limit_flags asked = { 0 };
	struct idset cpus = { 0 };
	struct shrinkage shrinkage;
	bool as_json = false;
	const struct flag flags[] = {
		LIMIT_FLAGS(&asked, "SIZE|DIR"),
		FLAG("cpus", "LIST", flag_list, &cpus, "the CPUs that the job may use"),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu set", "NAME [FLAGS]",
		"Changes a live job. A lower cap moves the excess out; a higher one is filled by\n"
		"new pages only.",
		flags, 1
	};
	int first = parse_flags(&usage, argc, argv);

	if (first < 0)
		return report_error(EXIT_USAGE);
	if (first == argc ||
	    !(asked.local.given || asked.latency.given || asked.link.tier.file.s[0] ||
	      asked.link.model.bytes_per_s || asked.footprint.bytes || asked.footprint.measure ||
	      asked.page_cache_given || asked.read_percent || idset_count(&cpus)))
		return give_up(EXIT_USAGE,
			       "give a job and what to change, as in 'tieremu set app --local 1G'");
	asked.paged = job_is_paged(argv[first]);
	if (job_check_name(argv[first]) || limits_check(&asked, UINT64_MAX, false))
		return report_error(EXIT_USAGE);
	if (need_root("set") || change_job(argv[first], &asked, &cpus, &shrinkage))
		return report_error(EXIT_FAILURE);
	return finish_change(argv[first], &shrinkage, as_json ? json_object_new_object() : NULL);
}

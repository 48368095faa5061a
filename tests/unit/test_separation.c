// SPDX-License-Identifier: MIT
/* Which machines and tiers the shipped events can give a profile's traffic for. */
#include <math.h>

#include "counters/tally.h"
#include "machine/perf.h"
#include "machine/separation.h"
#include "paper_plan.h"

#define NODES "sys/devices/system/node"

/* Two sockets of @per_socket nodes, each with the CPU of its own number. */
static void put_machine(int per_socket, bool is_up)
{
	remove_tree("sys");
	put(NODES "/has_memory", path("0-%d", 2 * per_socket - 1).s);
	for (int node = 0; node < 2 * per_socket; node++) {
		put(path(NODES "/node%d/cpulist", node).s, path("%d", node).s);
		put(path("sys/devices/system/cpu/cpu%d/topology/physical_package_id", node).s,
		    path("%d", node / per_socket).s);
	}
	if (is_up)
		put("sys/module/tieremu/refcnt", "0");
}

/* What comes of 30 lines that the events call local and 10 that they call remote. */
static struct traffic traffic_with(int family, int model, int stepping, const char *local,
				   const char *remote, bool can_estimate)
{
	struct tally tallies[NR_ROLES] = { 0 };
	struct tiers tiers = { 0 };
	struct traffic traffic;
	struct counts *counts;

	CHECK(!idset_parse(local, &tiers.local_nodes) && !idset_parse(remote, &tiers.remote_nodes));
	plan_for(family, model, stepping, PART(TRAFFIC), NULL);
	plan_fit_tiers(&plan, &tiers, can_estimate);
	tallies[tally_index(&events, 0, 0, ROLE_LOCAL_LINES)] = (struct tally){ 30, 1, 0 };
	tallies[tally_index(&events, 0, 0, ROLE_REMOTE_LINES)] = (struct tally){ 10, 1, 0 };
	counts = counts_new(&plan);
	counts_add(counts, &(struct counters){ .events = &events, .latest = tallies }, 1, 1);
	traffic = counts_traffic(counts);
	counts_free(counts);
	return traffic;
}

static bool is(struct traffic traffic, int local_lines, int remote_lines)
{
	return !plan.lacking[PART_TRAFFIC].s[0] && traffic.local_bytes == 64 * local_lines &&
	       traffic.remote_bytes == 64 * remote_lines;
}

static bool lacks(struct traffic traffic, const char *cause)
{
	return has(plan.lacking[PART_TRAFFIC].s, cause) && isnan(traffic.local_bytes) &&
	       isnan(traffic.remote_bytes);
}

static void only_events_for_a_whole_socket_count_a_split_one(void)
{
	put_machine(2, true);
	CHECK(is(traffic_with(ICE_LAKE, "0-1", "2-3", true), 30, 10));
	CHECK(is(traffic_with(EMERALD_RAPIDS, "0-1", "2-3", true), 30, 10));
	CHECK(lacks(traffic_with(ZEN5, "0-1", "2-3", true), "own node"));
	CHECK(lacks(traffic_with(CASCADE_LAKE, "0-1", "2-3", true), "--local-node 0"));
	CHECK(lacks(traffic_with(GRANITE_RAPIDS, "0-1", "2-3", true), "own node"));
	CHECK(lacks(traffic_with(ICE_LAKE, "0-2", "3", true), "own socket"));
	CHECK(is(traffic_with(ZEN5, "0", "2-3", true), 30, 10));
}

static void the_remote_tier_must_be_what_the_events_call_remote(void)
{
	CHECK(!separation_check_remote(SEPARATES_NODES, LAYOUT_ONE_SOCKET));
	CHECK(separation_check_remote(SEPARATES_SOCKETS, LAYOUT_ONE_SOCKET));
	CHECK(separation_check_remote(SEPARATES_NODES, LAYOUT_CPULESS));
	CHECK(!separation_check_remote(SEPARATES_UNKNOWN, LAYOUT_FAKE));
	put_machine(1, true);
	put("proc/cmdline", "numa=fake=2");
	CHECK(lacks(traffic_with(SKYLAKE, "0", "1", true), "another socket's DRAM"));
	remove("proc/cmdline");
}

static void events_that_miss_lines_serve_only_where_nothing_else_can(void)
{
	put_machine(1, true);
	CHECK(lacks(traffic_with(ZEN2, "0", "1", true), "prefetched"));
	CHECK(lacks(traffic_with(ZEN4, "0", "1", true), "prefetched"));
	CHECK(has(traffic_with(ZEN4, "0", "1", false).caveat, "prefetched"));
}

static void with_no_module_the_local_tier_is_where_the_program_may_run(void)
{
	put_machine(2, false);
	CHECK(is(traffic_with(ZEN5, "0-3", "", false), 40, 0));
	CHECK(is(traffic_with(ZEN5, "1", "0,2-3", false), 30, 10));
	CHECK(lacks(traffic_with(ZEN5, "0-1", "2-3", false), "--cpus"));
	CHECK(lacks(traffic_with(GRANITE_RAPIDS, "0-3", "", false), "--cpus"));
	put_machine(1, false);
	CHECK(is(traffic_with(GRANITE_RAPIDS, "0-1", "", false), 40, 0));
}

static void a_kernel_that_drops_the_masks_is_given_no_raw_event(void)
{
	put_cpu(EMERALD_RAPIDS);
	put("." PMU_FOLDER "/cpu/type", "4\n");
	CHECK(!plan_make(&plan, ALL_PARTS, NULL, NULL));
	CHECK(has(plan.lacking[PART_TRAFFIC].s, "offcore masks; boot a newer"));
	CHECK(has(plan.events->unusable[ROLE_LOAD_STALLS].s, "offcore masks; boot a newer"));
	plan_free(&plan);
}

int main(void)
{
	link_shipped_files();
	scratch_enter();
	RUN(only_events_for_a_whole_socket_count_a_split_one);
	RUN(the_remote_tier_must_be_what_the_events_call_remote);
	RUN(events_that_miss_lines_serve_only_where_nothing_else_can);
	RUN(with_no_module_the_local_tier_is_where_the_program_may_run);
	RUN(a_kernel_that_drops_the_masks_is_given_no_raw_event);
	remove_tree(scratch);
	return finish();
}

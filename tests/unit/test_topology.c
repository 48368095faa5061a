// SPDX-License-Identifier: MIT
/* What reads a machine's files and 'up --dry-run' does not show; tests/host/plan.bats has that. */
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "cli/limit_flags.h"
#include "machine/topology.h"

#define NODE "/sys/devices/system/node/node%d"
#define CPU "/sys/devices/system/cpu/cpu%d"
#define TIER "/sys/devices/virtual/memory_tiering/memory_tier%d/nodelist"

/* An empty sysroot for the calling test. */
#define new_machine() setenv("TIEREMU_SYSROOT", __func__, 1)

static void put(struct path file, const char *text)
{
	struct new_folders made = { 0 };
	struct path folder = file;
	FILE *stream;

	CHECK(!make_folders(dirname(folder.s), &made));
	stream = fopen(file.s, "w");
	CHECK(stream && fprintf(stream, "%s\n", text) > 0 && !fclose(stream));
}

static struct idset set_of(const char *text)
{
	struct idset set;

	CHECK(!idset_parse(text, &set));
	return set;
}

static bool is(struct idset set, const char *expected)
{
	return strcmp(idset_text(&set).s, expected) == 0;
}

static struct idset quarter(const char *cpus)
{
	struct idset set = set_of(cpus);

	return quarter_of_cores(&set);
}

static bool is_lower(const char *local, const char *remote)
{
	return remote_is_lower_tier(
		&(struct tiers){ .local_nodes = set_of(local), .remote_nodes = set_of(remote) });
}

/* Nodes 0 and 1 are local, with 3 GiB in all. */
static struct tiers loaded_module(void)
{
	struct tiers tiers = { 0 };

	put(sys_path(TIEREMU_CONFIGFS "/local_nodes"), "0-1");
	put(sys_path(TIEREMU_CONFIGFS "/remote_nodes"), "2");
	put(sys_path(TIEREMU_CONFIGFS "/native_latency_ns"), "140");
	put(sys_path(NODE "/cpulist", 0), "0-1,8-9");
	put(sys_path(NODE "/cpulist", 1), "2-3,10-11");
	put(sys_path(NODE "/cpulist", 2), "4");
	put(sys_path(NODE "/meminfo", 0), "Node 0 MemTotal: 1048576 kB\nNode 0 MemFree: 10 kB");
	put(sys_path(NODE "/meminfo", 1), "Node 1 MemTotal: 2097152 kB\nNode 1 MemFree: 20 kB");
	CHECK(!tiers_read(&tiers));
	return tiers;
}

static void a_quarter_is_whole_cores_from_the_top(void)
{
	new_machine();
	for (int cpu = 0; cpu < 16; cpu++)
		put(sys_path(CPU "/topology/thread_siblings_list", cpu),
		    path("%d,%d", cpu % 8, cpu % 8 + 8).s);
	CHECK(is(quarter("0-15"), "6-7,14-15"));
	CHECK(is(quarter("0-4,8-12"), "3-4,11-12"));
	CHECK(is(quarter("0-1,8-9"), "1,9"));
	/* Siblings that were not offered are not taken. */
	CHECK(is(quarter("0-7"), "6-7"));
}

static void a_quarter_counts_each_cpu_as_a_core_if_siblings_are_unknown(void)
{
	new_machine();
	CHECK(is(quarter("0-7"), "6-7"));
	CHECK(is(quarter("0-1"), "1"));
	CHECK(is(quarter("8191"), "8191"));
	CHECK(is(quarter(""), ""));
}

static void every_remote_node_must_rank_below_every_local_one(void)
{
	new_machine();
	CHECK(!is_lower("0", "2"));
	put(sys_path(TIER, 4), "0-1");
	put(sys_path(TIER, 22), "2");
	put(sys_path(TIER, 100), "3");
	CHECK(is_lower("0-1", "2-3"));
	CHECK(is_lower("2", "3"));
	CHECK(!is_lower("0", "1"));
	CHECK(!is_lower("0", "1-2"));
	CHECK(!is_lower("0,3", "2"));
	CHECK(!is_lower("2", "0"));
	CHECK(!is_lower("0", "7"));
}

static void the_last_level_cache_is_the_largest_listed(void)
{
	new_machine();
	put(sys_path(CPU "/cache/index0/size", 2), "48K");
	put(sys_path(CPU "/cache/index1/size", 2), "36608K");
	put(sys_path(CPU "/cache/index2/size", 2), "2048K");
	CHECK(last_level_cache_bytes(2) == 36608 * KIB);
	CHECK(last_level_cache_bytes(0) == 0);
}

static void tiers_come_from_the_module_and_add_up_their_nodes(void)
{
	struct tiers tiers;

	new_machine();
	CHECK(tiers_read(&tiers) == -1 && strstr(last_error(), "'sudo tieremu up'"));
	tiers = loaded_module();
	CHECK(is(tiers.local_nodes, "0-1") && is(tiers.remote_nodes, "2"));
	CHECK(is(tiers.local_cpus, "0-3,8-11"));
	CHECK(memory_of_nodes(&tiers.local_nodes, "MemTotal") == 3 * GIB);
	CHECK(memory_of_nodes(&tiers.local_nodes, "MemFree") == 30 * KIB);
}

static void a_cap_must_fit_in_the_local_tier(void)
{
	struct limit_flags asked = { .local = { .given = true, .is_percent = true, .percent = 25 },
				     .footprint.bytes = 12 * GIB };
	struct limits limits = NO_LIMITS;
	struct tiers tiers;

	new_machine();
	tiers = loaded_module();
	CHECK(!limits_apply(&asked, &tiers, &limits) && limits.local_bytes == 3 * GIB);
	asked.local.percent = 50;
	CHECK(limits_apply(&asked, &tiers, &limits) == -1);
	CHECK(strstr(last_error(),
		     "6.00 GiB is more than the local tier's 3.00 GiB; ask for less"));
}

static void a_total_latency_includes_the_native_one(void)
{
	struct limit_flags asked = { .latency = { .given = true, .ns = 350 } };
	struct limits limits = NO_LIMITS;
	struct tiers tiers;

	new_machine();
	tiers = loaded_module();
	CHECK(!limits_apply(&asked, &tiers, &limits) && limits.extra_latency_ns == 210);
	asked.latency.ns = 139;
	CHECK(limits_apply(&asked, &tiers, &limits) &&
	      strstr(last_error(), "latency, 140 ns; give"));
	asked.latency.is_extra = true;
	CHECK(!limits_apply(&asked, &tiers, &limits) && limits.extra_latency_ns == 139);
}

static int remove_entry(const char *file, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(file);
}

int main(void)
{
	char scratch[] = "/tmp/tieremu-test-XXXXXX";

	if (!mkdtemp(scratch) || chdir(scratch)) {
		perror(scratch);
		return EXIT_FAILURE;
	}
	RUN(a_quarter_is_whole_cores_from_the_top);
	RUN(a_quarter_counts_each_cpu_as_a_core_if_siblings_are_unknown);
	RUN(every_remote_node_must_rank_below_every_local_one);
	RUN(the_last_level_cache_is_the_largest_listed);
	RUN(tiers_come_from_the_module_and_add_up_their_nodes);
	RUN(a_cap_must_fit_in_the_local_tier);
	RUN(a_total_latency_includes_the_native_one);
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return finish();
}

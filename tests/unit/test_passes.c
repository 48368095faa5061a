// SPDX-License-Identifier: MIT
/* The passes of each shipped CPU, and what a plan says about the parts that it lacks. */
#include "machine/perf.h"
#include "paper_plan.h"

#define FIRST "footprint, traffic, heat, sites, stalls"
#define ACCURACY "|prefetch accuracy"
#define COMPARISON "|traffic and time with prefetchers on|traffic and time with prefetchers off"
#define LINES (ROLE(LOCAL_LINES) | ROLE(REMOTE_LINES))
#define STALLS (ROLE(LOAD_STALLS) | ROLE(STORE_STALLS) | ROLE(CYCLES))
#define SOFTWARE "type = software\nconfig = 2\n"
#define WATCH "type = breakpoint\nbp_type = write\naddress = 8\nlength = 8\n"

static bool passes_are(const char *expected)
{
	struct path all = { "" };

	for (int pass = 0; pass < plan.nr_passes; pass++)
		all = path("%s%s%s", all.s, pass ? "|" : "", plan.passes[pass].purpose);
	if (strcmp(all.s, expected) == 0)
		return true;
	printf("# the passes are %s\n", all.s);
	return false;
}

static unsigned int lacking(void)
{
	unsigned int parts = 0;

	for (int part = 0; part < NR_PARTS; part++)
		parts |= plan.lacking[part].s[0] ? 1U << part : 0;
	return parts;
}

static bool is_for(const char *file)
{
	return strcmp(basename(events.file.file.s), file) == 0;
}

static void check_comparison(void)
{
	int off = plan.nr_passes - 1;

	for (int pass = 0; pass < plan.nr_passes; pass++)
		CHECK(plan.passes[pass].prefetchers_off == (pass == off));
	CHECK(off >= 2 && plan.events->pass_of[BUNDLE_PREFETCHERS_ON] == off - 1);
	CHECK(plan.events->passes[off].roles == plan.events->passes[off - 1].roles);
	CHECK(!plan.events->passes[off].per_cpu && !plan.events->passes[off - 1].per_cpu);
}

static void check_haswell(const char *file)
{
	CHECK(is_for(file) && !lacking());
	CHECK(passes_are(FIRST
			 "|C-AMAT of L1|stall share, pure misses|C-AMAT of L2, kappa" COMPARISON));
	CHECK(has(events.why_not[BUNDLE_ACCURACY], "no [prefetches]"));
	CHECK(events.passes[0].pinned == (LINES | ROLE(SAMPLE)));
	check_comparison();
}

static void haswell_and_broadwell_keep_the_events_of_counter_2_apart(void)
{
	plan_for(HASWELL, ALL_PARTS, NULL);
	check_haswell("haswell-ep.ini");
	CHECK(has(events.why_not[BUNDLE_FLOPS], "no [flops_1]"));
	plan_for(BROADWELL, ALL_PARTS, NULL);
	check_haswell("broadwell-ep.ini");
}

static void check_skylake(const char *file)
{
	CHECK(is_for(file) && !lacking());
	CHECK(passes_are(FIRST ACCURACY
			 "|C-AMAT of L1|kappa, pure misses, stall share, C-AMAT of L2" COMPARISON));
	CHECK(__builtin_popcount(events.passes[0].roles) == 11 && !events.passes[0].per_cpu);
	CHECK(events.passes[0].pinned == (LINES | ROLE(SAMPLE)));
	CHECK(events.passes[2].per_cpu && events.passes[3].per_cpu);
	check_comparison();
}

static void on_skylake_only_the_flops_and_the_stalls_take_turns(void)
{
	plan_for(SKYLAKE, ALL_PARTS, NULL);
	check_skylake("skylake-sp.ini");
	plan_for(CASCADE_LAKE, ALL_PARTS, NULL);
	check_skylake("cascade-lake.ini");
}

static void check_ice_lake(const char *file)
{
	CHECK(is_for(file) && !lacking());
	CHECK(passes_are(FIRST ACCURACY
			 "|C-AMAT of L1, kappa, pure misses, stall share|C-AMAT of L2" COMPARISON));
	CHECK(__builtin_popcount(events.passes[0].roles) == 11);
	CHECK(events.passes[0].pinned == (LINES | ROLE(SAMPLE)));
	check_comparison();
}

static void from_ice_lake_on_all_but_the_stalls_fit_eight_counters(void)
{
	plan_for(ICE_LAKE, ALL_PARTS, NULL);
	check_ice_lake("ice-lake-sp.ini");
	plan_for(SAPPHIRE_RAPIDS, ALL_PARTS, NULL);
	check_ice_lake("sapphire-rapids.ini");
	plan_for(EMERALD_RAPIDS, ALL_PARTS, NULL);
	check_ice_lake("emerald-rapids.ini");
	plan_for(GRANITE_RAPIDS, ALL_PARTS, NULL);
	check_ice_lake("granite-rapids.ini");
	plan_for(ICE_LAKE, ALL_PARTS & ~PART(STALLS), NULL);
	CHECK(__builtin_popcount(events.passes[0].roles) == 8 && !events.passes[0].pinned);
}

static void check_zen(const char *file, uint32_t stalls)
{
	CHECK(is_for(file) && passes_are(FIRST));
	CHECK(lacking() == (PART(PREFETCH) | PART(CAMAT) | (stalls ? 0 : PART(STALLS))));
	CHECK(events.passes[0].roles == (LINES | ROLE(FLOPS_1) | ROLE(SAMPLE) | stalls));
	CHECK(!events.passes[0].pinned);
}

static void zen_has_one_pass(void)
{
	plan_for(ZEN2, ALL_PARTS, NULL);
	check_zen("zen2.ini", 0);
	plan_for(ZEN3, ALL_PARTS, NULL);
	check_zen("zen3.ini", 0);
	plan_for(ZEN4, ALL_PARTS, NULL);
	check_zen("zen4.ini", STALLS);
	plan_for(ZEN5, ALL_PARTS, NULL);
	check_zen("zen5.ini", STALLS);
}

static void only_what_is_asked_for_gets_a_pass(void)
{
	plan_for(SKYLAKE, PART(FOOTPRINT), NULL);
	CHECK(passes_are("footprint") && !events.passes[0].roles);
	plan_for(SKYLAKE, PART(SITES), NULL);
	CHECK(passes_are("sites") && events.passes[0].roles == ROLE(SAMPLE));
	plan_for(SKYLAKE, PART(CAMAT), NULL);
	CHECK(passes_are("C-AMAT of L1|kappa, pure misses, stall share, C-AMAT of L2"));
	plan_for(SKYLAKE, PART(HEAT) | PART(PREFETCH), NULL);
	CHECK(passes_are("heat, prefetch accuracy" COMPARISON));
	plan_for(HASWELL, PART(PREFETCH), NULL);
	CHECK(passes_are("run time" COMPARISON));
}

static void without_root_no_pass_has_the_prefetchers_off(void)
{
	plan_for(SKYLAKE, PART(TRAFFIC) | PART(PREFETCH), "not root");
	CHECK(passes_are("traffic" ACCURACY) && !lacking());
	plan_for(HASWELL, PART(TRAFFIC) | PART(PREFETCH), "not root");
	CHECK(passes_are("traffic") && lacking() == PART(PREFETCH));
}

static bool all_lack(const char *cause)
{
	bool holds = !plan_make(&plan, ALL_PARTS, NULL, NULL) && passes_are(FIRST) &&
		     lacking() == (ALL_PARTS & ~PART(FOOTPRINT) & ~PART(SITES));

	for (int part = 0; part < NR_PARTS; part++)
		holds &= !plan.lacking[part].s[0] || has(plan.lacking[part].s, cause);
	plan_free(&plan);
	return holds;
}

static void a_machine_with_no_pmu_or_no_file_is_named(void)
{
	put_cpu(SKYLAKE);
	CHECK(all_lack("no PMU, as in most virtual machines"));
	put("." PMU_FOLDER "/cpu/type", "4\n");
	put_cpu(6, 0x3e, 4);
	CHECK(all_lack("no CPU file fits GenuineIntel family 0x6 model 0x3e"));
	CHECK(all_lack("'profile --events FILE'"));
	remove_tree("sys");
}

static void an_event_that_does_not_open_costs_only_its_own_part(void)
{
	put("mine.ini",
	    "[local_lines]\n" SOFTWARE "[remote_lines]\n" SOFTWARE
	    "[sample]\npmu = ibs_op\nconfig = 0\n[loads]\n" SOFTWARE "[stores]\n" SOFTWARE
	    "[l1_active_cycles]\ntype = software\nconfig = 9999\n");
	CHECK(!plan_make(&plan, ALL_PARTS, "mine.ini", "not root") && passes_are(FIRST));
	CHECK(lacking() == (PART(HEAT) | PART(STALLS) | PART(PREFETCH) | PART(CAMAT)));
	CHECK(has(plan.lacking[PART_HEAT].s, "no ibs_op PMU"));
	CHECK(has(plan.lacking[PART_PREFETCH].s, "mine.ini has no [prefetches]"));
	CHECK(has(plan.lacking[PART_CAMAT].s, "lacks the event for [l1_active_cycles]"));
	CHECK(!sampler_open(&plan, 0) && has(last_error(), "no ibs_op PMU"));
	plan_free(&plan);

	put("mine.ini", "[loads]\nconfig = x\n");
	CHECK(plan_make(&plan, ALL_PARTS, "mine.ini", NULL) && has(last_error(), "mine.ini:2: "));
}

/* Every role but the flops has the event @keys. */
static void plan_with(const char *keys)
{
	struct path text = { "" };

	for (int role = 0; role < NR_ROLES; role++)
		if (role < ROLE_FLOPS_1 || role > ROLE_FLOPS_16)
			text = path("%s[%s]\n%s", text.s, role_names[role], keys);
	put("mine.ini", text.s);
	put_cpu(SKYLAKE);
	CHECK(!plan_make(&plan, ALL_PARTS, "mine.ini", NULL) && !lacking());
}

static void breakpoints_come_four_to_a_pass_and_software_events_share_one(void)
{
	plan_with(WATCH);
	CHECK(passes_are(FIRST ACCURACY
			 "|C-AMAT of L1|kappa, pure misses, stall share, C-AMAT of L2" COMPARISON));
	plan_free(&plan);
	plan_with(SOFTWARE);
	CHECK(plan.nr_passes == 3);
	check_comparison();
	plan_free(&plan);
}

static void events_that_fit_no_pass_still_get_one(void)
{
	plan_with(SOFTWARE "counters = 0\n");
	CHECK(plan.nr_passes == 7 && !plan.events->passes[0].pinned);
	check_comparison();
	plan_free(&plan);
}

static void the_file_of_the_host_tests_has_the_passes_of_skylake(void)
{
	struct path file = beside_program("../../../tests/host/fixtures/software-events.ini");

	put_cpu(SKYLAKE);
	CHECK(!plan_make(&plan, ALL_PARTS, file.s, NULL) && lacking() == PART(STALLS) &&
	      plan.nr_passes == 6);
	for (int role = 0; plan.events && role <= ROLE_CYCLES; role++)
		CHECK(!plan.events->unusable[role].s[0]);
	plan_free(&plan);
}

int main(void)
{
	link_shipped_files();
	scratch_enter();
	RUN(haswell_and_broadwell_keep_the_events_of_counter_2_apart);
	RUN(on_skylake_only_the_flops_and_the_stalls_take_turns);
	RUN(from_ice_lake_on_all_but_the_stalls_fit_eight_counters);
	RUN(zen_has_one_pass);
	RUN(only_what_is_asked_for_gets_a_pass);
	RUN(without_root_no_pass_has_the_prefetchers_off);
	RUN(a_machine_with_no_pmu_or_no_file_is_named);
	RUN(an_event_that_does_not_open_costs_only_its_own_part);
	RUN(breakpoints_come_four_to_a_pass_and_software_events_share_one);
	RUN(events_that_fit_no_pass_still_get_one);
	RUN(the_file_of_the_host_tests_has_the_passes_of_skylake);
	remove_tree(scratch);
	return finish();
}

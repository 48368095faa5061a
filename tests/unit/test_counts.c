// SPDX-License-Identifier: MIT
/* The profiler's formulas, on counts that are worked by hand. */
#include <math.h>

#include "counters/tally.h"
#include "paper_plan.h"

#define MOST_TALLIES 64

static struct tally intervals[MAX_PASSES][MOST_TALLIES];
static struct counts *counts;
static json_object *figures;

static void begin(int family, int model, int stepping, const char *no_root)
{
	counts_free(counts);
	memset(intervals, 0, sizeof(intervals));
	plan_for(family, model, stepping, ALL_PARTS, no_root);
	counts = counts_new(&plan);
}

static void set_tally(enum bundle bundle, enum event_role role, int row, struct tally tally)
{
	int pass = events.pass_of[bundle];

	intervals[pass][tally_index(&events, pass, row, role)] = tally;
}

static void set(enum bundle bundle, enum event_role role, int row, double count)
{
	set_tally(bundle, role, row, (struct tally){ count, 1000, 0 });
}

static void add(int pass, double share, uint64_t wall_ns)
{
	struct counters counters = { .events = &events, .pass = pass, .latest = intervals[pass] };

	counts_add(counts, &counters, share, wall_ns);
}

static void add_all(uint64_t wall_ns)
{
	for (int pass = 0; pass < plan.nr_passes; pass++)
		add(pass, 1, wall_ns);
}

static void compute(void (*to_json)(const struct counts *, json_object *))
{
	json_object_put(figures);
	figures = json_object_new_object();
	to_json(counts, figures);
}

static bool is(json_object *object, const char *key, double expected)
{
	return fabs(json_get_double(object, key) - expected) < 1e-9 &&
	       !json_get(json_get(object, "reasons"), key);
}

static bool is_null(json_object *object, const char *key, const char *reason)
{
	return json_object_object_get_ex(object, key, NULL) && !json_get(object, key) &&
	       has(json_get_text(json_get(object, "reasons"), key), reason);
}

static bool is_estimate(json_object *object, const char *key, const char *caveat)
{
	return has(json_get_text(object, "basis"), "estimated") &&
	       has(json_get_text(json_get(object, "caveats"), key), caveat);
}

static json_object *core(int index)
{
	return json_object_array_get_idx(json_get(figures, "cores"), index);
}

static void traffic_is_lines_of_64_bytes_and_flops_by_width(void)
{
	struct traffic traffic;

	begin(SKYLAKE, NULL);
	set(BUNDLE_BYTES, ROLE_LOCAL_LINES, 0, 1000);
	set(BUNDLE_BYTES, ROLE_REMOTE_LINES, 0, 250);
	for (int i = 0; i < 5; i++)
		set(BUNDLE_FLOPS, ROLE_FLOPS_1 + i, 0, 10 * (i + 1));
	add(0, 1, 1000);
	traffic = counts_traffic(counts);
	CHECK(traffic.local_bytes == 64000 && traffic.remote_bytes == 16000);
	/* 10 x 1 + 20 x 2 + 30 x 4 + 40 x 8 + 50 x 16 = 10 + 40 + 120 + 320 + 800 */
	CHECK(traffic.flops == 1290 && !traffic.scaled);
	CHECK(!traffic.bytes_reason && !traffic.flops_reason && !traffic.caveat);

	/* A quarter of a second such interval: 64000 x 1.25, and 1290 x 1.25. */
	add(0, 0.25, 250);
	traffic = counts_traffic(counts);
	CHECK(traffic.local_bytes == 80000 && traffic.flops == 1612.5);
}

static void an_event_that_took_turns_is_scaled_and_one_with_no_turn_is_unknown(void)
{
	struct traffic traffic;

	begin(SKYLAKE, NULL);
	set(BUNDLE_BYTES, ROLE_LOCAL_LINES, 0, 1);
	set_tally(BUNDLE_FLOPS, ROLE_FLOPS_4, 0, (struct tally){ 0, 0, 600 });
	add(0, 1, 600);
	traffic = counts_traffic(counts);
	CHECK(isnan(traffic.flops) && has(traffic.flops_reason, "no counter"));
	CHECK(traffic.local_bytes == 64 && !traffic.bytes_reason);

	/* 30 in 200 of 600 + 200 + 200 ns is 150 in all, of 4 operations each. */
	set_tally(BUNDLE_FLOPS, ROLE_FLOPS_4, 0, (struct tally){ 30, 200, 200 });
	add(0, 1, 400);
	traffic = counts_traffic(counts);
	CHECK(traffic.flops == 600 && traffic.scaled);
}

static void traffic_says_what_a_cpu_lacks(void)
{
	begin(HASWELL, NULL);
	CHECK(isnan(counts_traffic(counts).local_bytes));
	CHECK(has(counts_traffic(counts).bytes_reason, "did not run"));
	add(0, 1, 1000);
	CHECK(counts_traffic(counts).local_bytes == 0 && isnan(counts_traffic(counts).flops));
	CHECK(has(counts_traffic(counts).flops_reason, "no [flops_1]"));
	begin(ZEN4, NULL);
	set(BUNDLE_FLOPS, ROLE_FLOPS_1, 0, 77);
	add(0, 1, 1000);
	CHECK(counts_traffic(counts).flops == 77 &&
	      has(counts_traffic(counts).caveat, "as far as L2"));
}

static void set_prefetches(double issued, double useless, double lines_in)
{
	set(BUNDLE_ACCURACY, ROLE_PREFETCHES, 0, issued);
	set(BUNDLE_ACCURACY, ROLE_USELESS_PREFETCHES, 0, useless);
	set(BUNDLE_ACCURACY, ROLE_L2_LINES_IN, 0, lines_in);
}

static void prefetching_follows_equations_1_and_2(void)
{
	begin(SKYLAKE, NULL);
	set_prefetches(800, 100, 1100);
	set(BUNDLE_BYTES, ROLE_LOCAL_LINES, 0, 99999);
	set(BUNDLE_PREFETCHERS_ON, ROLE_LOCAL_LINES, 0, 1000);
	set(BUNDLE_PREFETCHERS_ON, ROLE_REMOTE_LINES, 0, 370);
	set(BUNDLE_PREFETCHERS_OFF, ROLE_LOCAL_LINES, 0, 700);
	set(BUNDLE_PREFETCHERS_OFF, ROLE_REMOTE_LINES, 0, 300);
	add(0, 1, 99999);
	add(events.pass_of[BUNDLE_ACCURACY], 1, 99999);
	add(events.pass_of[BUNDLE_PREFETCHERS_ON], 1, 2000);
	compute(counts_prefetch_to_json);
	/* (800 - 100) / 800, and (800 - 100) / (1100 - 100). */
	CHECK(is(figures, "accuracy", 0.875) && is(figures, "coverage", 0.7));
	CHECK(is_null(figures, "excess_traffic", "did not run") &&
	      is_null(figures, "gain", "did not"));

	add(events.pass_of[BUNDLE_PREFETCHERS_OFF], 1, 2620);
	compute(counts_prefetch_to_json);
	/* (1000 + 370) / (700 + 300) - 1, and 2620 / 2000 - 1. */
	CHECK(is(figures, "excess_traffic", 0.37) && is(figures, "gain", 0.31));
	CHECK(has(json_get_text(figures, "basis"), "counted"));
}

static void prefetching_says_why_a_figure_is_null_or_cut(void)
{
	begin(SKYLAKE, "not root");
	add_all(1000);
	compute(counts_prefetch_to_json);
	CHECK(is_null(figures, "accuracy", "nothing was prefetched"));
	CHECK(is_null(figures, "coverage", "no line") && is_null(figures, "gain", "not root"));

	/* (800 - 100) / (600 - 100) is 1.4. */
	set_prefetches(800, 100, 600);
	add_all(1000);
	compute(counts_prefetch_to_json);
	CHECK(is(figures, "coverage", 1) && is_estimate(figures, "coverage", "outside 0 to 1"));

	begin(HASWELL, NULL);
	add_all(1000);
	compute(counts_prefetch_to_json);
	CHECK(is_null(figures, "accuracy", "no [prefetches]") && is(figures, "gain", 0));
}

struct camat_counts {
	double active, loads, stores, misses, pure, l2_accesses, cycles;
};

static void set_core(int row, struct camat_counts core_counts)
{
	set(BUNDLE_L1, ROLE_L1_ACTIVE_CYCLES, row, core_counts.active);
	set(BUNDLE_L1, ROLE_LOADS, row, core_counts.loads);
	set(BUNDLE_L1, ROLE_STORES, row, core_counts.stores);
	set(BUNDLE_L2, ROLE_L1_MISS_CYCLES, row, core_counts.misses);
	set(BUNDLE_L2, ROLE_L2_ACCESSES, row, core_counts.l2_accesses);
	set(BUNDLE_MISSES, ROLE_L1_MISS_CYCLES, row, core_counts.misses);
	set(BUNDLE_PURE_MISSES, ROLE_L1_PURE_MISS_CYCLES, row, core_counts.pure);
	set(BUNDLE_STALLS, ROLE_L1_PURE_MISS_CYCLES, row, core_counts.pure);
	set(BUNDLE_STALLS, ROLE_CYCLES, row, core_counts.cycles);
}

/* The program runs for 1000 ns on CPUs 0 and 5, and never on 2. */
static void run_on_two_cores(int family, int model, int stepping)
{
	begin(family, model, stepping, NULL);
	set_core(0, (struct camat_counts){ 900, 200, 100, 600, 450, 40, 1000 });
	set_core(2, (struct camat_counts){ 600, 150, 50, 200, 50, 10, 1000 });
	add_all(1000);
	compute(counts_camat_to_json);
}

static void each_core_has_its_own_camat(void)
{
	run_on_two_cores(SKYLAKE);
	CHECK(json_object_array_length(json_get(figures, "cores")) == 2);
	/* 900 / (200 + 100), 600 / 40, 450 / 600 and 450 / 1000. */
	CHECK(is(core(0), "cpu", 0) && is(core(0), "l1_camat_cycles", 3));
	CHECK(is(core(0), "l2_camat_cycles", 15) && is(core(0), "pure_miss_cycles", 450));
	CHECK(is(core(0), "kappa", 0.75) && is(core(0), "stall_share", 0.45));
	/* 600 / (150 + 50), 200 / 10, 50 / 200 and 50 / 1000. */
	CHECK(is(core(1), "cpu", 5) && is(core(1), "l1_camat_cycles", 3));
	CHECK(is(core(1), "l2_camat_cycles", 20) && is(core(1), "kappa", 0.25));
	CHECK(is(core(1), "stall_share", 0.05) && has(json_get_text(core(1), "basis"), "counted"));
	/* 450 + 50, 500 / (600 + 200) and 500 / 2000. */
	CHECK(is(figures, "pure_miss_cycles", 500) && is(figures, "kappa", 0.625));
	CHECK(is(figures, "stall_share", 0.25) && has(json_get_text(figures, "basis"), "counted"));
}

static void the_whole_program_has_bounds(void)
{
	run_on_two_cores(SKYLAKE);
	/* 900 / 500 to (900 + 600) / 500, and 600 / 50 to (600 + 200) / 50. */
	CHECK(is(figures, "l1_camat_lower_cycles", 1.8) && is(figures, "l1_camat_upper_cycles", 3));
	CHECK(is(figures, "l2_camat_lower_cycles", 12) && is(figures, "l2_camat_upper_cycles", 16));

	/* 1000 ns at 1.1 GHz hold 1100 cycles: fewer than L1's 1500, and more than L2's 800. */
	events.max_hz = 1.1e9;
	compute(counts_camat_to_json);
	CHECK(is(figures, "l1_camat_upper_cycles", 2.2) &&
	      is(figures, "l2_camat_upper_cycles", 16));

	/* One core counted 900 cycles, so 0.5 GHz cannot be the highest clock. */
	events.max_hz = 0.5e9;
	compute(counts_camat_to_json);
	CHECK(is(figures, "l1_camat_upper_cycles", 3));
}

static void camat_says_what_is_an_estimate_or_unknown(void)
{
	run_on_two_cores(HASWELL);
	CHECK(is(figures, "kappa", 0.625) && is_estimate(figures, "kappa", "two passes"));
	run_on_two_cores(ICE_LAKE);
	CHECK(is_estimate(core(0), "l2_camat_cycles", "demand accesses"));

	begin(SKYLAKE, NULL);
	set_core(0, (struct camat_counts){ 900, 200, 100, 600, 450, 40, 1000 });
	set_tally(BUNDLE_L1, ROLE_STORES, 0, (struct tally){ 0, 0, 1000 });
	/* 20 in half of the time is 40, and 600 / 40 is 15. */
	set_tally(BUNDLE_L2, ROLE_L2_ACCESSES, 0, (struct tally){ 20, 500, 500 });
	add_all(1000);
	compute(counts_camat_to_json);
	CHECK(is_null(core(0), "l1_camat_cycles", "no counter"));
	CHECK(is_null(figures, "l1_camat_lower_cycles", "no counter"));
	CHECK(is(core(0), "l2_camat_cycles", 15) &&
	      is_estimate(core(0), "l2_camat_cycles", "scaled"));

	begin(ZEN5, NULL);
	add_all(1000);
	compute(counts_camat_to_json);
	CHECK(is_null(figures, "l1_camat_upper_cycles", "no [loads]") && !core(0));
	CHECK(is_null(figures, "pure_miss_cycles", "no [l1_pure_miss_cycles]"));
}

int main(void)
{
	link_shipped_files();
	scratch_enter();
	RUN(traffic_is_lines_of_64_bytes_and_flops_by_width);
	RUN(an_event_that_took_turns_is_scaled_and_one_with_no_turn_is_unknown);
	RUN(traffic_says_what_a_cpu_lacks);
	RUN(prefetching_follows_equations_1_and_2);
	RUN(prefetching_says_why_a_figure_is_null_or_cut);
	RUN(each_core_has_its_own_camat);
	RUN(the_whole_program_has_bounds);
	RUN(camat_says_what_is_an_estimate_or_unknown);
	counts_free(counts);
	json_object_put(figures);
	remove_tree(scratch);
	return finish();
}

// SPDX-License-Identifier: MIT
#include "selftest/program.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "counters/counters.h"
#include "job/cap.h"
#include "job/program.h"
#include "machine/process.h"
#include "patterns/speed.h"
#include "recorders/profile/bandwidth.h"
#include "selftest/program_report.h"

#define LEAST_ROUNDS 3
#define USUAL_MOST_ROUNDS 40
/* Further rounds are for the calibration, which takes only the real runs. */
#define USUAL_EMULATED_ROUNDS 9
/* So long they all go on, since three rounds leave the emulated slowdown a wide interval. */
#define QUICK_NS (45 * NS_PER_S)
#define PATIENCE_NS (300 * NS_PER_S)

struct program_test {
	const struct run *settings;
	struct socket_runs runs;
	/* The pmu sensor's events, for the runs that it is not in. */
	struct plan plan;
	json_object *records;
	off_t input;
};

static int measure_tiers(struct program_test *test)
{
	const struct run *settings = test->settings;
	const struct tiers *tiers = &settings->tiers;
	struct socket_runs *runs = &test->runs;
	struct bandwidths peaks = { NAN, NAN };

	if (measure_latency_gap(&settings->request.cpus, &tiers->local_nodes, &tiers->remote_nodes,
				&runs->local_ns, &runs->gap_ns))
		return -1;
	/* The job's own CPUs may be too few to fill the link. */
	if (sockets_differ(runs) &&
	    tier_bandwidths(tiers,
			    settings->step.name[0] ? &settings->step.cpus : &tiers->local_cpus,
			    NO_LIMIT, &peaks))
		return -1;
	runs->peak_bytes_per_s = peaks.remote_bytes_per_s;
	return 0;
}

static void record_stalls(const struct plan *plan, struct counters *counters,
			  struct timed_run *timed, json_object *stalls)
{
	struct counts *counts = counts_new(plan);

	counters_read(counters);
	counts_add(counts, counters, 1, 0);
	counts_stalls_to_json(counts, stalls);
	counts_free(counts);
	timed->cycles = json_get_double(stalls, "cycles");
	timed->stall_cycles = json_get_double(stalls, "load_stall_cycles") +
			      json_get_double(stalls, "store_stall_cycles");
}

/* Returns 0, or the status to exit with. */
static int run_once(struct program_test *test, const char *way, struct limits limits,
		    struct timed_run *timed)
{
	json_object *record = json_append_object(test->records);
	bool counted = !limits.extra_latency_ns && !test->plan.lacking[PART_STALLS].s[0];
	/* The program inherits them from this process, and starts them with its exec. */
	struct counters *counters = counted ? counters_open(&test->plan, 0, getpid()) : NULL;
	struct run run = *test->settings;
	int status;

	run.request.limits = limits;
	status = run_job(&run);
	run_release(&run);
	if (run_ended_well(&run, status))
		status = 0;
	if (run.finished && (status || run.interrupted)) {
		record_error("a run ended with status %d, so there is no self-test", status);
		status = report_error(status ?: EXIT_RUN_FAILED);
	} else if (!status && (run.limits_changed || run.job_lost)) {
		record_error(
			"the job was changed or removed during a run; leave it alone, and try again");
		status = report_error(EXIT_RUN_FAILED);
	} else if (!status && why_cap_failed(&run.view).s[0]) {
		record_error("its memory cannot be made remote, so there is no self-test: %s",
			     why_cap_failed(&run.view).s);
		status = report_error(EXIT_RUN_FAILED);
	}
	*timed = (struct timed_run){
		run.wall_ns / 1e9, run.cpu_ns / 1e9, run.user_ns / 1e9, NAN, NAN, run.view.stats
	};
	timed_run_to_json(way, timed, record);
	if (counters)
		record_stalls(&test->plan, counters, timed, json_put_object(record, "stalls"));
	counters_close(counters);
	if (test->input >= 0 || timed == &test->runs.sensed)
		rewind_input(test->input);
	return status;
}

static struct limits limits_of(const struct socket_runs *runs, bool remote, bool delayed)
{
	struct limits limits = NO_LIMITS;

	limits.local_bytes = remote ? 0 : NO_LIMIT;
	limits.extra_latency_ns = delayed ? fmin(fmax(runs->gap_ns.middle, 1), MAX_LATENCY_NS) : 0;
	limits.charge_local = delayed && !remote;
	return limits;
}

/* The two real runs follow each other, in either order by turns, so that drift cancels. */
static int run_round(struct program_test *test, bool with_emulated)
{
	static const char *const names[NR_WAYS] = { "local", "remote", "emulated" };
	struct socket_runs *runs = &test->runs;
	int round = runs->nr_rounds, status = 0;
	const enum way request[NR_WAYS] = { round % 2 ? WAY_LOCAL : WAY_REMOTE,
					    round % 2 ? WAY_REMOTE : WAY_LOCAL, WAY_EMULATED };

	fprintf(stderr, "tieremu: round %d\n", round + 1);
	for (int i = 0; !status && i < NR_WAYS - !with_emulated; i++)
		status = run_once(
			test, names[request[i]],
			limits_of(runs, request[i] == WAY_REMOTE, request[i] == WAY_EMULATED),
			&runs->rounds[round][request[i]]);
	runs->nr_rounds++;
	runs->nr_emulated += with_emulated;
	return status;
}

static bool needs_more(const struct socket_runs *runs, uint64_t start_ns)
{
	uint64_t taken_ns = now_ns() - start_ns;

	return runs->nr_rounds < LEAST_ROUNDS ||
	       (sockets_differ(runs) && runs->nr_rounds < USUAL_EMULATED_ROUNDS &&
		taken_ns < QUICK_NS) ||
	       (calibration_of(runs).too_noisy && runs->nr_rounds < USUAL_MOST_ROUNDS &&
		taken_ns < PATIENCE_NS);
}

/* The run that is only sensed comes first, and warms the caches for the others. */
static int run_all(struct program_test *test, uint64_t rounds)
{
	struct socket_runs *runs = &test->runs;
	uint64_t start_ns;
	int status;

	if (measure_tiers(test))
		return report_error(EXIT_RUN_FAILED);
	status = run_once(test, "sensed", limits_of(runs, true, true), &runs->sensed);
	start_ns = now_ns();
	while (!status &&
	       (rounds ? (uint64_t)runs->nr_rounds < rounds : needs_more(runs, start_ns)))
		status = run_round(test,
				   sockets_differ(runs) &&
					   (rounds || runs->nr_rounds < USUAL_EMULATED_ROUNDS));
	return status;
}

static int finish(const struct program_test *test, const char *out, bool as_json)
{
	json_object *result OWNED_JSON = json_object_new_object();
	int failed;

	delay_calibration_put_identity(result, test->settings->command, &test->settings->tiers,
				       test->runs.sensor);
	json_put_bool(result, "small_pages", test->settings->small_pages);
	socket_runs_to_json(&test->runs, result);
	json_object_object_add(result, "runs", json_object_get(test->records));
	failed = out && json_save_result(result, path("%s/" SELFTEST_FILE, out).s);
	if (as_json)
		json_print(result);
	else
		print_socket_runs(stderr, result, failed ? NULL : out);
	return failed ? report_error(EXIT_RUN_FAILED) : 0;
}

/* Before the runs, so that none is made in vain. */
static int prepare_folder(const char *out, struct new_folders *made)
{
	if (exists(path("%s/" SELFTEST_FILE, out).s))
		return fail("%s already holds a self-test; choose another --out, or remove it",
			    out);
	if (result_check_folder(out) || make_folders(out, made))
		return -1;
	return access(out, W_OK) ? fail("cannot write in %s: %m; choose another --out", out) : 0;
}

static int check_step(const struct run *settings)
{
	if (settings->step.min_local_bytes)
		return fail(
			"a self-test makes all memory remote, and this cluster's min-local is %s; go without a calibration, or ask the admin",
			size_text(settings->step.min_local_bytes).s);
	return 0;
}

int selftest_program(const struct run *settings, uint64_t rounds, const char *out, bool as_json)
{
	struct program_test *test = allocate(1, sizeof(*test));
	struct new_folders made = { 0 };
	int status, own_output;

	test->settings = settings;
	test->runs.sensor = settings->request.sensor;
	test->records = json_object_new_array();
	test->input = lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (check_step(settings) || (out && prepare_folder(out, &made)) ||
	    plan_make(&test->plan, PART(STALLS), NULL, NULL)) {
		status = report_error(EXIT_RUN_FAILED);
	} else {
		own_output = as_json ? divert_output() : -1;
		status = run_all(test, rounds);
		restore_output(own_output);
		status = status ?: finish(test, out, as_json);
	}
	remove_folders(&made);
	plan_free(&test->plan);
	json_object_put(test->records);
	free(test);
	return status;
}
